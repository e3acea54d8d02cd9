"""Reports as text: read from files, put together from sections, and cleared of their study's identifiers."""

import datetime
import re
from collections.abc import Iterable
from pathlib import Path

from jobs.errors import UserError
from studies.importing.records import Identifiers
from studies.reports.sections import MAX_REPORT_CHARACTERS
from studies.tables.encodings import decoded

MARK = "___"


def read_report_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(4 * MAX_REPORT_CHARACTERS + 8)
            if file.read(1):
                raise _too_long()
    except OSError as error:
        raise UserError(f"The file cannot be read ({error.strerror}). Check its permissions.") from error
    match = decoded(content)
    if match is None or re.search("[\x01-\x08]", (text := str(match))[:1000]) or text.startswith(("%PDF-", "{\\rtf")):
        raise UserError("The file is not plain text. Save the report as text in UTF-8.")
    if not (text := checked_report(text)):
        raise UserError("The report is empty.")
    return text


def checked_report(text: str) -> str:
    lines = text.replace("\0", "").replace("\xa0", " ").removesuffix("\x1a").replace("\r\r\n", "\n").splitlines()
    text = "\n".join(line.rstrip() for line in lines).strip("\ufeff").strip()
    if len(text) > MAX_REPORT_CHARACTERS:
        raise _too_long()
    return text


def report_from(sections: Iterable[tuple[str, str]]) -> str:
    """One text from (heading, body) pairs. A body that brings its own heading keeps it."""
    parts = [(heading.upper(), body.strip()) for heading, body in sections if body.strip()]
    return "\n\n".join(body if body.upper().startswith(f"{name}:") else f"{name}: {body}" for name, body in parts)


def without_identifiers(text: str, identifiers: Identifiers) -> str:
    """Marks out the patient's name, numbers and dates, as far as the study's header or row gives them."""
    numbers = (identifiers.study_uid, identifiers.accession, identifiers.patient_id)
    patterns = [
        *_name_patterns(identifiers.patient_name),
        # A short or wordlike id, such as 12 or XX, would also match what the report says.
        *(re.escape(number) for number in numbers if len(number) >= 5 and re.search(r"\d", number)),
        *(pattern for date in (identifiers.birth_date, identifiers.date) if date for pattern in _date_patterns(date)),
    ]
    if not (text and patterns):
        return text
    return re.sub(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", MARK, text, flags=re.IGNORECASE)


def _name_patterns(name: str) -> list[str]:
    """Two parts of the name together, or one after a title. One alone may be the report's word: Small, Long."""
    parts = [re.escape(part) for part in re.split(r"[\^=,\s]+", name) if len(part) > 1][:8]
    if not parts:
        return []
    part = f"(?:{'|'.join(parts)})"
    return [rf"{part}(?:[\^, ]{{1,3}}(?:\w\.? )?{part})+", rf"(?:mr|mrs|ms|miss|herr|frau)\.? {part}"]


def _date_patterns(date: datetime.date) -> list[str]:
    day, month, word = f"0?{date.day}", f"0?{date.month}", f"{date:%b}[a-z]{{0,6}}\\.?"
    return [
        rf"{date.year}[/.-]?{month}[/.-]?{day}",
        rf"(?:{day}[/.-]{month}|{month}[/.-]{day})[/.-](?:{date.year}|{date:%y})",
        rf"(?:{day}[ -]{word}|{word} {day}),?[ -]{date.year}",
    ]


def _too_long() -> UserError:
    return UserError(
        f"The report is past the limit of {MAX_REPORT_CHARACTERS:,} characters. Keep one report to a study."
    )

"""Reports as text: read from files, put together from sections, and asked whose they are."""

import re
from collections.abc import Iterable
from pathlib import Path

from errors import UserError
from studies.importing.values import dates_in, sex_in
from studies.patients.identifiers import WORD, Identifiers
from studies.patients.redaction import is_ordinary
from studies.reports.markup import plain_text
from studies.reports.sections import MAX_REPORT_CHARACTERS
from studies.tables.encodings import decoded

HEAD = 1000
_NUMBER, _DATE = r"[ \t:#]{1,30}([A-Za-z-]{0,6}\d[\w-]*)", r"[ \t:]{1,30}(.{6,20})"
_NEXT_LABEL = r"(?i:mrn?|dob|id|sex|age|acc|accession|date|born)\b"
HEAD_LINES = {
    "id": re.compile(rf"\b(?:MRN|patient id|medical record (?:number|no\.?)){_NUMBER}", re.IGNORECASE),
    "name": re.compile(
        r"(?:^|  |\t)(?i:(?:patient(?:'s)?|pt\.?)(?: name)?|name)[ \t]*:[ \t]*"
        rf"((?:(?!{_NEXT_LABEL})[^\W\da-z][^\W\d]*+(?:['’-][^\W\d]++)*+(?![:\d]| #)[,^.]? ?){{2,4}})",
        re.MULTILINE,
    ),
    "birth": re.compile(rf"\b(?:DOB|date of birth|birth ?date){_DATE}", re.IGNORECASE),
    "sex": re.compile(r"\b(?:sex|gender)[ \t]*:[ \t]*(\w+)", re.IGNORECASE),
    "accession": re.compile(rf"(?<!prior )\bacc(?:ession)?(?: number| no\.?)?(?= ?[:#]){_NUMBER}", re.IGNORECASE),
    "date": re.compile(rf"(?:^|  |\t)(?:(?:exam|study) date|date of (?:exam|examination|study)){_DATE}", re.I | re.M),
}


def read_report_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(4 * MAX_REPORT_CHARACTERS + 8)
            if file.read(1):
                raise _too_long()
    except OSError as error:
        raise UserError(f"The file cannot be read ({error.strerror}). Check its permissions.") from error
    match = decoded(content)
    if match is None or re.search("[\x01-\x08]", (text := str(match))[:1000]) or text.startswith("%PDF-"):
        raise UserError("The file is not plain text. Save the report as text in UTF-8.")
    if not (text := checked_report(text)):
        raise UserError("The report is empty.")
    return text


def checked_report(text: str) -> str:
    """As plain text, whatever markup it came in."""
    lines = text.replace("\0", "").replace("\xa0", " ").removesuffix("\x1a").replace("\r\r\n", "\n").splitlines()
    text = "\n".join(line.rstrip() for line in lines).strip("\ufeff").strip()
    if len(text) > MAX_REPORT_CHARACTERS:
        raise _too_long()
    return plain_text(text)


def report_from(sections: Iterable[tuple[str, str]]) -> str:
    """One text from (heading, body) pairs. A body that brings its own heading keeps it."""
    parts = [(heading.upper(), body.strip()) for heading, body in sections if body.strip()]
    return "\n\n".join(body if body.upper().startswith(f"{name}:") else f"{name}: {body}" for name, body in parts)


def identifiers_in(text: str) -> Identifiers:
    """What a report's own head says, in lines such as "Patient: Doe, Jo  MRN: 12345  DOB: 1961-03-04"."""
    said = {part: (found[1] if (found := line.search(text, 0, HEAD)) else "") for part, line in HEAD_LINES.items()}
    words = WORD.findall(said["name"])
    is_name = len(words) > 1 and not all(map(is_ordinary, words))
    return Identifiers(
        patient_id=said["id"],
        patient_name=said["name"] if is_name else "",
        birth_dates=dates_in(said["birth"]),
        sex=sex_in(said["sex"]),
        accession=said["accession"],
        dates=dates_in(said["date"]),
    )


def _too_long() -> UserError:
    return UserError(
        f"The report is past the limit of {MAX_REPORT_CHARACTERS:,} characters. Keep one report to a study."
    )

"""A department's own table about studies: a manifest, or a RIS export."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from errors import UserError
from studies.datasets.names import DICOM_UID, bare_name, plain_id
from studies.importing.records import Details
from studies.importing.report_text import checked_report, report_from
from studies.importing.study_columns import COLUMN_NAMES, NAMES_SOMEBODY, REPORT_COLUMNS, SAFE_COLUMNS
from studies.importing.values import (
    YEAR_LAST,
    age_in,
    age_on,
    dates_in,
    is_blank,
    is_day_first,
    moment,
    sex_in,
    time_in,
)
from studies.models import ReportVersion
from studies.patients.identifiers import Identifiers
from studies.reports.markup import plain_text
from studies.reports.sections import MAX_REPORT_CHARACTERS
from studies.reports.versions import are_rivals, new_version
from studies.tables.reading import plain_name, read_table, with_whole_ids

Status = ReportVersion.Status
STATUSES = {
    Status.PRELIMINARY: (
        r"p|r|prelim.*|provisional|draft|(un|not )(verified|signed|authori[sz]ed|approved)|dictated|transcribed|"
        r"partial|wet read|pending.*|awaiting.*|in progress"
    ),
    Status.FINAL: r"f|final.*|verified|signed|approved|authori[sz]ed",
    Status.CORRECTED: r"c|a|corrected|correction|amended|revised|addend.*|appended",
}
"""With HL7's letters."""
RETRACTED = re.compile(r"x|d|w|cancel+ed|deleted|void(ed)?|retracted|(entered.in.)?error", re.IGNORECASE)
FILE_NAME = re.compile(r"[^\n]{1,500}\.(txt|rtf|html?|pdf|docx?|odt|xml|hl7|dcm)", re.IGNORECASE)
PATH = re.compile(r"(\\\\\w|[a-z]:[\\/]|\.{0,2}/[\w.-]+/|\.{1,2}\\|\w+://)[^\n]{1,500}", re.IGNORECASE)
DATES = ("date", "birth date", "report date", "ingestion date")
AMBIGUOUS_DATES = "Dates left out because they can be read two ways, such as 01/02/2024 (write them as 2024-02-01)"
DIFFERENT_REPORTS = (
    "Several rows give its study different reports, so none was taken. Keep one, or add a column Status or Report Date."
)

Cells = dict[str, str]
"""A row by what its columns mean. Any other column is under `kept:` or `left out:` and its own name."""


class StudyTable:
    def __init__(self, path: Path, remarks: Counter[str], keep: Sequence[str] = ()) -> None:
        """`keep` names columns to keep as attributes, beside the safe ones."""
        self.table = read_table(path, [name for names in COLUMN_NAMES.values() for name in names])
        self.remarks = remarks
        self.columns: dict[str, str] = {}
        for meaning, names in COLUMN_NAMES.items():
            if column := next(
                (one for one in map(self.table.column, names) if one not in ("", *self.columns.values())), ""
            ):
                self.columns[meaning] = column
        if lacking := [name for name in keep if not self.table.column(name)]:
            raise UserError(f"The table has no column {lacking[0]!r} to keep. It has {', '.join(self.table.columns)}.")
        others = [column for column in self.table.columns if column not in self.columns.values()]
        kept = set(map(plain_name, (*SAFE_COLUMNS, *keep)))
        self.attributes = [column for column in others if plain_name(column) in kept]
        self.left_out = [column for column in others if column not in self.attributes]
        self._day_first: dict[str, set[bool | None]] = {meaning: set() for meaning in DATES}

    @property
    def has_reports(self) -> bool:
        return bool(self.columns.keys() & REPORT_COLUMNS)

    def facts(self) -> list[tuple[str, str]]:
        facts = [(meaning[0].upper() + meaning[1:], f"column “{column}”") for meaning, column in self.columns.items()]
        kept, left_out = ", ".join(self.attributes), ", ".join(self.left_out)
        return [*facts, ("Kept as attributes", kept or "none"), ("Left out unless you keep them", left_out or "none")]

    def rows(self) -> Iterator[tuple[int, Cells]]:
        """Read them all before asking for identifiers: any row may show the order of day and month."""
        ids = self.columns.keys() & {"patient", "accession number", "study", "year of that age"}
        for row in with_whole_ids(self.table, [self.columns[meaning] for meaning in sorted(ids)]):
            cells = {meaning: row[column] for meaning, column in self.columns.items()}
            cells |= {meaning: plain_id(cells[meaning]) for meaning in ids}
            cells |= {f"kept:{column}": row[column] for column in self.attributes}
            cells |= {f"left out:{column}": row[column] for column in self.left_out}
            for column in filter(row.get, self.left_out):
                self.remarks[f"Rows whose column “{column[:60]}” was left out, as it is not known to be safe"] += 1
            for meaning, orders in self._day_first.items():
                orders.add(is_day_first(cells.get(meaning, "")))
            yield row.number, {meaning: text for meaning, text in cells.items() if not is_blank(text)}

    def dates(self, cells: Cells, meaning: str) -> tuple[datetime.date, ...]:
        shown = self._day_first[meaning] - {None}
        return dates_in(cells.get(meaning, ""), shown.pop() if len(shown) == 1 else None)

    def identifiers(self, cells: Cells) -> Identifiers:
        study, patient, left_out = cells.get("study", ""), cells.get("patient", ""), _under("left out:", cells)
        is_uid = bool(DICOM_UID.fullmatch(study))
        name = cells.get("name") or f"{cells.get('last name', '')}^{cells.get('first name', '')}".strip("^")
        time = time_in(cells.get("time") or cells.get("date", ""))
        return Identifiers(
            patient_id=patient,
            issuer=cells.get("issuer", ""),
            patient_name="" if re.search(r"\d{3}", name) else name,
            birth_dates=self.dates(cells, "birth date"),
            sex=sex_in(cells.get("sex", "")),
            accession=cells.get("accession number", ""),
            study_uid=cells.get("study UID") or (study if is_uid else ""),
            study_name="" if is_uid else bare_name(study),
            dates=self.dates(cells, "date"),
            time=None if time == datetime.time() else time,  # A spreadsheet writes a bare date with midnight.
            other_names=(name, *(text for column, text in left_out.items() if NAMES_SOMEBODY.search(column))),
            other_numbers=tuple(text for text in left_out.values() if re.fullmatch(r"[A-Z]*-?\d[\dA-Z-]{4,}", text)),
        )

    def details(self, cells: Cells, identifiers: Identifiers) -> Details:
        age, sex = age_in(cells.get("age", "")), sex_in(cells.get("sex", ""))
        self.remarks["Ages left out as unreadable"] += age is None and "age" in cells
        self.remarks["Sexes left out as unreadable (write female, male or other)"] += not sex and "sex" in cells
        for meaning in cells.keys() & {"date", "birth date"}:
            if len(self.dates(cells, meaning)) != 1:
                self.remarks[
                    AMBIGUOUS_DATES if YEAR_LAST.match(cells[meaning]) else "Dates left out as unreadable"
                ] += 1
        return Details(
            age=age_on(identifiers.date, identifiers.birth_date) if age is None else age,
            sex=sex,
            race=cells.get("race", ""),
            insurance=cells.get("insurance", ""),
            clinical_notes=plain_text(cells.get("clinical notes", "")[:MAX_REPORT_CHARACTERS]),
            attributes=_under("kept:", cells),
        )

    def versions(self, rows: Iterable[Cells], source: str, read_file: Callable[[str], str]) -> list[ReportVersion]:
        """Of one study. `read_file` is given a cell that names a file in place of holding the text."""
        versions: dict[tuple[object, ...], ReportVersion] = {}
        for cells in rows:
            stated, days = cells.get("status", "").lower().rstrip("."), self.dates(cells, "report date")
            if RETRACTED.fullmatch(stated) and cells.keys() & REPORT_COLUMNS:
                self.remarks["Reports left out because their status says that they were cancelled"] += 1
                continue
            status = next((status for status, words in STATUSES.items() if re.fullmatch(words, stated)), "")
            written = moment(days[0] if len(days) == 1 else None, time_in(cells.get("report date", "")))
            addendum = checked_report(cells.get("addendum", ""))
            is_addendum = stated.startswith(("addend", "append")) and not addendum
            for text, flag in ((_text_in(cells, read_file), is_addendum), (addendum, True)):
                if text:
                    versions[text, status, written] = new_version(text, source, status, written, flag)
        if are_rivals(list(versions.values())):
            raise UserError(DIFFERENT_REPORTS)
        return list(versions.values())


def _text_in(cells: Cells, read_file: Callable[[str], str]) -> str:
    text = cells.get("report") or report_from((name, cells.get(name, "")) for name in ("findings", "impression"))
    path = text or cells.get("report file", "")
    is_named = FILE_NAME.fullmatch(path) and (". " not in path or re.match(r"[\w.-]+[\\/]", path))
    is_no_prose = path and not text and not re.search(r"\. |: |\.$", path)
    return read_file(path) if is_named or is_no_prose or PATH.fullmatch(path) else checked_report(path)


def agreed(rows: Iterable[Cells]) -> tuple[Cells, list[str]]:
    """What the rows about one study or patient say alike, and the meanings on which they differ."""
    values: dict[str, set[str]] = {}
    for cells in rows:
        for meaning, text in cells.items():
            values.setdefault(meaning, set()).add(text)
    alike = {meaning: next(iter(texts)) for meaning, texts in values.items() if len(texts) == 1}
    return alike, [meaning for meaning in values if meaning not in alike]


def _under(prefix: str, cells: Cells) -> Cells:
    return {name.removeprefix(prefix): text for name, text in cells.items() if name.startswith(prefix)}

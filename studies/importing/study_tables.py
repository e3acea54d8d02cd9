"""A department's own table about studies: a manifest, or a RIS export. Columns are known by their usual names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from studies.datasets.names import DICOM_UID, bare_name, plain_id
from studies.importing.records import Details, Identifiers
from studies.importing.report_text import report_from
from studies.importing.values import YEAR_LAST, age_in, age_on, date_in, is_blank, is_day_first, sex_in
from studies.tables.reading import read_table, with_whole_ids

COLUMN_NAMES = {
    "image": (
        "image", "image path", "image file", "image filename", "image name", "path to image", "dicom", "dicom path",
        "dicom file", "path", "file", "file name", "file path", "img", "img path", "images", "image id", "image index",
    ),
    "report": ("report", "report text", "report file", "report path", "radiology report", "text", "result text"),
    "findings": ("findings", "section findings"),
    "impression": ("impression", "impressions", "conclusion", "section impression"),
    "patient": ("patient id", "patient", "subject id", "subject", "mrn", "medical record number", "pid", "pat id"),
    "accession number": ("accession number", "accession", "accession no", "accession nr", "accession id", "acc no"),
    "study UID": ("study instance uid", "study uid"),
    "study": ("study", "study id", "study key", "exam", "exam id", "case", "case id", "uid"),
    "name": ("patient name", "patients name", "name", "full name"),
    "last name": ("last name", "surname", "family name"),
    "first name": ("first name", "given name"),
    "birth date": ("birth date", "date of birth", "dob", "patient birth date"),
    "date": ("study date", "exam date", "examination date", "date", "study datetime", "admittime"),
    "age": ("age", "patient age", "age years", "anchor age"),
    "year of that age": ("anchor year",),
    "sex": ("sex", "gender", "patient sex", "patient gender"),
    "race": ("race", "ethnicity", "ethnic group"),
    "insurance": ("insurance", "insurance type", "payer"),
    "clinical notes": (
        "clinical notes", "notes", "note", "indication", "clinical history", "history", "reason for exam",
        "clinical information",
    ),
    "view": ("view", "view position", "projection"),
    "split": ("split", "subset", "partition"),
}  # fmt: skip
REPORT_COLUMNS = frozenset({"report", "findings", "impression"})
IDENTIFYING = re.compile(
    r"\b(u?id|mrn|ssn|nhs|dob|dod|number|nr|no$|\w*name|birth\w*|address|street|city|zip|post ?code|postal|\w*phone|tel"
    r"|e ?mail|physician|doctor|radiologist|referr\w+|provider|author|by|\w*date|\w*time|year|path|file|patient|kin)\b"
)
AMBIGUOUS_DATES = "Dates left out because they can be read two ways, such as 01/02/2024 (write them as 2024-02-01)"

Cells = dict[str, str]
"""A row by what its columns mean; any other column is under `other:` and its own name."""


class StudyTable:
    def __init__(self, path: Path, remarks: Counter[str]) -> None:
        self.table = read_table(path, [name for names in COLUMN_NAMES.values() for name in names])
        self.remarks = remarks
        found = {meaning: self.table.column(*names) for meaning, names in COLUMN_NAMES.items()}
        self.columns = {meaning: column for meaning, column in found.items() if column}
        others = [column for column in self.table.columns if column not in self.columns.values()]
        self.left_out = [column for column in others if IDENTIFYING.search(_words(column))]
        self.attributes = [column for column in others if column not in self.left_out]
        self._day_first: dict[str, set[bool | None]] = {"date": set(), "birth date": set()}

    @property
    def has_reports(self) -> bool:
        return bool(self.columns.keys() & REPORT_COLUMNS)

    def facts(self) -> list[tuple[str, str]]:
        facts = [(meaning[0].upper() + meaning[1:], f"column “{column}”") for meaning, column in self.columns.items()]
        kept, left_out = ", ".join(self.attributes), ", ".join(self.left_out)
        return [*facts, ("Kept as attributes", kept or "none"), ("Left out as identifying", left_out or "none")]

    def rows(self) -> Iterator[tuple[int, Cells]]:
        """Read them all before asking for identifiers: any row may show the order of day and month."""
        ids = self.columns.keys() & {"patient", "accession number", "study", "year of that age"}
        for row in with_whole_ids(self.table, [self.columns[meaning] for meaning in sorted(ids)]):
            cells = {meaning: row[column] for meaning, column in self.columns.items()}
            cells |= {meaning: plain_id(cells[meaning]) for meaning in ids}
            cells |= {f"other:{column}": row[column] for column in self.attributes}
            for column in filter(row.get, self.left_out):
                self.remarks[f"Rows whose column “{column[:60]}” was left out, since it may identify a person"] += 1
            for meaning, orders in self._day_first.items():
                orders.add(is_day_first(cells.get(meaning, "")))
            yield row.number, {meaning: text for meaning, text in cells.items() if not is_blank(text)}

    def identifiers(self, cells: Cells, remark: bool = True) -> Identifiers:
        study = cells.get("study", "")
        is_uid = bool(DICOM_UID.fullmatch(study))
        dates = {}
        for meaning, orders in self._day_first.items():
            shown, text = orders - {None}, cells.get(meaning, "")
            dates[meaning] = date_in(text, shown.pop() if len(shown) == 1 else None)
            if remark and text and dates[meaning] is None:
                self.remarks[AMBIGUOUS_DATES if YEAR_LAST.match(text) else "Dates left out as unreadable"] += 1
        return Identifiers(
            patient_id=cells.get("patient", ""),
            patient_name=cells.get("name") or f"{cells.get('last name', '')}^{cells.get('first name', '')}".strip("^"),
            birth_date=dates["birth date"],
            accession=cells.get("accession number", ""),
            study_uid=cells.get("study UID") or (study if is_uid else ""),
            study_name="" if is_uid else bare_name(study),
            date=dates["date"],
        )

    def details(self, cells: Cells, identifiers: Identifiers) -> Details:
        age, sex = age_in(cells.get("age", "")), sex_in(cells.get("sex", ""))
        self.remarks["Ages left out as unreadable"] += age is None and "age" in cells
        self.remarks["Sexes left out as unreadable (write female, male or other)"] += not sex and "sex" in cells
        others = {name.removeprefix("other:"): text for name, text in cells.items() if name.startswith("other:")}
        attributes = {name: text for name, text in others.items() if not (date_in(text, True) or DICOM_UID.match(text))}
        self.remarks["Dates and UIDs left out of other columns"] += len(others) - len(attributes)
        return Details(
            age=age_on(identifiers.date, identifiers.birth_date) if age is None else age,
            sex=sex,
            race=cells.get("race", ""),
            insurance=cells.get("insurance", ""),
            clinical_notes=cells.get("clinical notes", ""),
            attributes=attributes,
        )


def report_in(cells: Cells) -> str:
    return cells.get("report") or report_from((name, cells.get(name, "")) for name in ("findings", "impression"))


def agreed(rows: Iterable[Cells]) -> tuple[Cells, list[str]]:
    """What the rows about one study or patient say alike, and the meanings on which they differ."""
    values: dict[str, set[str]] = {}
    for cells in rows:
        for meaning, text in cells.items():
            values.setdefault(meaning, set()).add(text)
    alike = {meaning: next(iter(texts)) for meaning, texts in values.items() if len(texts) == 1}
    return alike, [meaning for meaning in values if meaning not in alike]


def _words(column: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column))).lower()

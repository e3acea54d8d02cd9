"""Whom a row of labels or of drafts is about, by the columns that say so."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from studies.datasets.lookup import PUBLISHED_NUMBER, hidden_key, may_identify, study_key
from studies.datasets.names import DICOM_UID, bare_name, plain_id, public_keys
from studies.datasets.pseudonyms import is_patient_pseudonym
from studies.importing.study_columns import COLUMN_NAMES
from studies.importing.tree import IMAGE_ENDINGS
from studies.importing.values import dates_in, is_blank, sex_in
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.tables.reading import plain_name

IDS = {
    "study UID": COLUMN_NAMES["study UID"],
    "accession number": COLUMN_NAMES["accession number"],
    "study": ("study id", "study key", "study"),
    "image": (
        "image index", "image id", "key image path", "path", "path to image", "image path", "image name", "file name",
        "dicom id", "image", "file", "img",
    ),
}  # fmt: skip
LAST_RESORT_IDS = ("uid", "id")
"""Beside another id, these are more often the table's own."""
PATIENT = {
    "patient": (*COLUMN_NAMES["patient"], "deid patient id"),
    **{meaning: COLUMN_NAMES[meaning] for meaning in ("issuer", "last name", "first name", "birth date", "sex")},
    # A plain Name or Date may be the reader's and the reading's.
    "name": tuple(name for name in COLUMN_NAMES["name"] if name not in ("name", "full name")),
    "date": tuple(name for name in COLUMN_NAMES["date"] if name != "date"),
}
NAMING_A_PATIENT = frozenset({"patient", "name", "last name", "birth date"})
SUBJECT_COLUMNS = (*(name for names in (IDS | PATIENT).values() for name in names), *LAST_RESORT_IDS)
ROWS_SNIFFED = 50
LONGEST_ROW_NUMBER = 6

Subject = dict[str, str]
"""The cells of a row that say whom it is about, by what they mean. A patient's pseudonym is a `patient key`."""


@dataclass(frozen=True)
class SubjectColumns:
    ids: dict[str, str]
    """By meaning, the one that names a study best first."""
    patient: dict[str, str]

    @property
    def all(self) -> dict[str, str]:
        return self.ids | self.patient

    @property
    def first(self) -> str:
        return next(iter(self.ids.values()))

    def subject(self, row: Mapping[str, str]) -> Subject:
        cells = {meaning: row[column] for meaning, column in self.ids.items() if row.get(column)}
        cells |= {
            meaning: cell for meaning, column in self.patient.items() if not is_blank(cell := row.get(column, ""))
        }
        if is_patient_pseudonym(cells.get("patient", "")):
            cells["patient key"] = cells.pop("patient")
        return cells


def subject_columns(rows: Iterable[Mapping[str, str]], study_column: str = "") -> SubjectColumns:
    """Images are also known by their endings. A running number is no id where the table has another."""
    first_rows = list(islice(rows, ROWS_SNIFFED))
    header = dict.fromkeys(column for row in first_rows for column in row)
    columns = {column: [row.get(column, "") for row in first_rows] for column in header}
    spelled = {plain_name(column): column for column in reversed(columns)}

    def found(names: Mapping[str, Sequence[str]]) -> dict[str, str]:
        taken: dict[str, str] = {}
        for meaning in names:
            own = (spelled[name] for name in map(plain_name, names[meaning]) if name in spelled)
            if column := next((column for column in own if column not in taken.values()), ""):
                taken[meaning] = column
        return taken

    if study_column:
        return SubjectColumns(found({"study": [study_column]}), found(PATIENT))
    ids = found(IDS)
    files = [column for column, cells in columns.items() if cells[0].lower().endswith(IMAGE_ENDINGS)]
    if files and "image" not in ids and files[0] not in ids.values():
        ids["image"] = files[0]
    if len(ids) > 1 and "study" in ids and _is_running_number(columns[ids["study"]]):
        del ids["study"]
    return SubjectColumns(ids or found({"study": LAST_RESORT_IDS}), found(PATIENT))


def name_of(subject: Subject) -> str:
    return subject.get(_naming(subject), "")


def new_key(subject: Subject) -> str:
    """For a study that the row makes. A table's own names for its cases are kept, and a hospital's are not."""
    name, meaning = name_of(subject), _naming(subject)
    key = study_key(name)
    if meaning != "accession number" and (public_keys(name) or is_patient_pseudonym(key)):
        return key
    is_hospitals = subject.keys() & NAMING_A_PATIENT and len(key) > 4 and not PUBLISHED_NUMBER.fullmatch(key)
    return hidden_key(name) if meaning != "study" or is_hospitals or may_identify(key) else key


def published_patient(subject: Subject) -> str:
    """The key of a patient whom a collection's path or file name holds."""
    return next((keys[1] for meaning in ("study", "image") if (keys := public_keys(subject.get(meaning, "")))), "")


def identifiers_of(subject: Subject) -> Identifiers:
    study = subject.get("study", "")
    return Identifiers(
        patient_id="" if published_patient(subject) else plain_id(subject.get("patient", "")),
        issuer=subject.get("issuer", ""),
        patient_name=subject.get("name")
        or f"{subject.get('last name', '')}^{subject.get('first name', '')}".strip("^"),
        birth_dates=dates_in(subject.get("birth date", "")),
        sex=sex_in(subject.get("sex", "")),
        accession=bare_name(subject.get("accession number", "")),
        study_uid=subject.get("study UID") or (study if DICOM_UID.fullmatch(study) else ""),
        dates=dates_in(subject.get("date", "")),
    )


def claim_of(subject: Subject) -> Claim:
    return Claim.of(identifiers_of(subject))


def has_small_number(subject: Subject) -> bool:
    """Under `study`, beside another id. It may count rows, or one patient's studies."""
    number = plain_id(subject.get("study", ""))
    return number.isdecimal() and len(number) <= LONGEST_ROW_NUMBER and len(subject.keys() & IDS.keys()) > 1


def _naming(subject: Subject) -> str:
    """The meaning of the id that the row goes by."""
    order = IDS if has_small_number(subject) else ("study", *IDS)
    return next((meaning for meaning in order if meaning in subject), "")


def _is_running_number(cells: list[str]) -> bool:
    return any([*map(plain_id, cells)] == [str(start + n) for n in range(len(cells))] for start in (0, 1))

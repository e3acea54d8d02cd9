"""Whom a row of labels or of drafts is about: the columns that say so, and the study on which they all agree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from studies.datasets.lookup import studies_by_alias, studies_named
from studies.datasets.names import plain_id
from studies.importing.tree import IMAGE_ENDINGS
from studies.models import Alias, Dataset
from studies.tables.reading import plain_name

IDS = {
    "study UID": ("study instance uid", "study uid"),
    "accession number": ("accession number", "accession", "accession no", "accession nr", "accession id", "acc no"),
    "study": ("study id", "study key", "study"),
    "image": (
        "image index", "image id", "key image path", "path", "path to image", "image path", "image name", "file name",
        "dicom id", "image", "file", "img",
    ),
}  # fmt: skip
LAST_RESORT_IDS = ("uid", "id")
"""Beside another id, these are more often the table's own."""
PATIENT = {"patient": ("patient id", "mrn", "subject id", "deid patient id", "patient")}
SUBJECT_COLUMNS = (*(name for names in (IDS | PATIENT).values() for name in names), *LAST_RESORT_IDS)
ROWS_SNIFFED = 50
LONGEST_ROW_NUMBER = 6

Subject = dict[str, str]
"""The cells of a row that say whom it is about, by what they mean."""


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
        return {meaning: row[column] for meaning, column in self.all.items() if row.get(column)}


def subject_columns(rows: Iterable[Mapping[str, str]], study_column: str = "") -> SubjectColumns:
    """Images are also known by their endings. A running number is no id where the table has another."""
    first_rows = list(islice(rows, ROWS_SNIFFED))
    header = dict.fromkeys(column for row in first_rows for column in row)
    columns = {column: [row.get(column, "") for row in first_rows] for column in header}
    spelled = {plain_name(column): column for column in reversed(columns)}

    def found(names: Mapping[str, Sequence[str]]) -> dict[str, str]:
        own = {meaning: [spelled[n] for n in map(plain_name, names[meaning]) if n in spelled] for meaning in names}
        return {meaning: columns[0] for meaning, columns in own.items() if columns}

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
    return next((subject[meaning] for meaning in IDS if meaning in subject), "")


@dataclass(frozen=True)
class Match:
    studies: list[int]
    """Those that fit every id which fits any."""
    rivals: tuple[str, str] | None = None
    """The meanings of two ids that name different studies."""

    def problem(self, columns: SubjectColumns) -> str:
        if self.rivals:
            first, second = (columns.ids[meaning] for meaning in self.rivals)
            return f"{first!r} names one study, and {second!r} another. Mend the row, or remove a column that is no id."
        return "this name fits several studies. Give the study's key, or the whole path." if self.studies[1:] else ""


def match_subjects(dataset: Dataset, subjects: Sequence[Subject]) -> list[Match]:
    """Pass a batch of rows, not a whole table."""
    found = {meaning: _studies_by(dataset, meaning, {s[meaning] for s in subjects if meaning in s}) for meaning in IDS}
    numbers = {subject["study"] for subject in subjects if _has_small_number(subject)}
    keys = set(dataset.studies.filter(key__in=numbers).values_list("key", flat=True)) if numbers else set()
    matches = []
    for subject in subjects:
        named = {meaning: ids for meaning in IDS if (ids := found[meaning].get(subject.get(meaning, "")))}
        if _has_small_number(subject) and subject["study"] not in keys:
            named.pop("study", None)  # It would also fit the file 1.png, whichever image the row names.
        matches.append(_agreed(named))
    return matches


def _studies_by(dataset: Dataset, meaning: str, names: set[str]) -> dict[str, list[int]]:
    """An accession number is first looked for among accession numbers, since it may be another study's file name."""
    found = studies_by_alias(dataset, Alias.Kind.ACCESSION, names) if meaning == "accession number" else {}
    return found | studies_named(dataset, names - found.keys())


def _agreed(named: dict[str, list[int]]) -> Match:
    first = next(iter(named), "")
    studies = named.get(first, [])
    for meaning, ids in named.items():
        if not (studies := [pk for pk in studies if pk in ids]):
            return Match([], (first, meaning))
    return Match(studies)


def _has_small_number(subject: Subject) -> bool:
    """Beside another id."""
    number = plain_id(subject.get("study", ""))
    return number.isdecimal() and len(number) <= LONGEST_ROW_NUMBER and len(subject.keys() & IDS.keys()) > 1


def _is_running_number(cells: list[str]) -> bool:
    return any([*map(plain_id, cells)] == [str(start + n) for n in range(len(cells))] for start in (0, 1))

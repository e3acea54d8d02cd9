"""What a table of labels or scores says. Anything that could be read two ways is refused by row and column."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from errors import UserError
from studies.datasets.names import bare_name
from studies.findings import BUILT_IN, Label, Vocabulary, stated_findings
from studies.importing.disk_index import DiskIndex
from studies.importing.row_subjects import Subject
from studies.labelers.interface import PRECEDENCE
from studies.labels.columns import LabelColumns, expected_columns, label_columns
from studies.labels.finding_names import FindingNames, finding_names, names_in
from studies.models import StudyLabels
from studies.tables.reading import Row, plain_name, read_table, with_whole_ids

NUMBERS = {1.0: Label.PRESENT, 0.0: Label.ABSENT, -1.0: Label.UNCERTAIN}
WORDS = {
    **dict.fromkeys(("yes", "y", "true", "present", "positive", "pos"), Label.PRESENT),
    **dict.fromkeys(("no", "n", "false", "absent", "negative", "neg"), Label.ABSENT),
    **dict.fromkeys(("uncertain", "unsure", "equivocal"), Label.UNCERTAIN),
}
BLANKS = frozenset({"", "nan", "na", "null", "unmentioned", "not mentioned"})
SUMMARY_ROWS = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "count"})
NIH_FINDINGS = frozenset(
    {"no_finding", "cardiomegaly", "edema", "consolidation", "pneumonia", "atelectasis", "pneumothorax"}
    | {"pleural_effusion", "lung_lesion", "lung_opacity", "pleural_other"}
)
"""Those that a list has an opinion on even where it never names them."""

_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?")


@dataclass(slots=True)
class LabelRow:
    """One row of the table."""

    row: int
    subject: Subject
    reader: str
    labels: dict[str, Label] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)

    def as_json(self) -> list[Any]:
        return [self.row, self.subject, self.reader, self.labels, self.scores]

    def stored_for(self, study_id: int) -> StudyLabels:
        """A table gives no grades or sides."""
        stated = sorted(stated_findings(self.labels))
        return StudyLabels(study_id=study_id, labels=self.labels, scores=self.scores, subtypes=stated)

    @classmethod
    def joined(cls, stored: Iterable[list[Any]]) -> "LabelRow":
        """One reader's rows about one study, which add up where each is a box."""
        first, *others = (cls(*values) for values in stored)
        for other in others:
            first.labels |= other.labels
        return first


class LabelRows:
    """A table's rows, kept on disk, and what they hold between them."""

    def __init__(self) -> None:
        self._rows, self.count = DiskIndex(), 0
        self.labelled: set[str] = set()
        self.scored = self.has_minus_one = False
        self.keeps_labels = self.keeps_scores = True

    def append(self, opinion: LabelRow) -> None:
        self._rows.add("", opinion.as_json())
        self.count += 1
        self.labelled.update(opinion.labels)
        self.scored |= bool(opinion.scores)
        self.has_minus_one |= -1 in opinion.scores.values()

    def __iter__(self) -> Iterator[LabelRow]:
        for row, subject, reader, labels, scores in self._rows.values():
            kept = {finding: Label(label) for finding, label in labels.items() if self.keeps_labels}
            yield LabelRow(row, subject, reader, kept, scores if self.keeps_scores else {})


@dataclass(frozen=True)
class LabelTable:
    path: Path
    columns: LabelColumns
    findings: list[str]
    opinions: LabelRows
    notes: list[str]

    def origin(self, row: int) -> str:
        return f"{self.path.name}, row {row}"


def read_label_table(path: Path, of_model: bool = False, vocabulary: Vocabulary = BUILT_IN) -> LabelTable:
    """A model's table may hold scores. Where these are all 1, 0 or -1, they are labels too."""
    names = finding_names(vocabulary)
    table = read_table(path, expected_columns(names))
    columns = label_columns(table, names)
    cells, opinions, notes = _Cells(columns, names, of_model), LabelRows(), []
    for row in with_whole_ids(
        table, [*columns.subject.ids.values(), columns.subject.patient.get("patient", ""), columns.reader]
    ):
        if any(plain_name(row[column]) in SUMMARY_ROWS for column in columns.subject.ids.values()):
            notes.append(f"Row {row.number} was left out as a summary.")
        else:
            opinions.append(cells.opinion(row))
    if not opinions.count:
        raise UserError(f"{path.name} has only a summary below its header. Export the table again.")
    if of_model:
        notes += _settle_scores(opinions, cells)
    if columns.unread and not columns.listed:
        notes.append(f"These columns are no findings and were not read: {', '.join(columns.unread)[:300]}.")
    if cells.unknown_names:
        counted = ", ".join(f"{name[:40]} ({count})" for name, count in cells.unknown_names.most_common(10))
        notes.append(f"These names are no findings and were not read: {counted}.")
    known = {finding for own in columns.findings.values() for finding in own} or NIH_FINDINGS | opinions.labelled
    if not (opinions.labelled or opinions.scored) and columns.listed:
        raise UserError(
            f"{path.name}: the column {columns.listed!r} names no finding. List them as Cardiomegaly|Edema."
        )
    findings = [finding for finding in vocabulary.slugs if finding in known]
    return LabelTable(path, columns, findings, opinions, [f"{path.name}: {note}" for note in notes])


class _Cells:
    """Reads rows, and remembers what only the whole table shows."""

    def __init__(self, columns: LabelColumns, names: FindingNames, of_model: bool) -> None:
        self.columns, self.names, self.of_model = columns, names, of_model
        self.unknown_names: Counter[str] = Counter()
        self.first_of_kind: dict[str, str] = {}
        self.blanks = 0

    def opinion(self, row: Row) -> LabelRow:
        columns, subject = self.columns, self.columns.subject.subject(row)
        unnamed = "" if subject.keys() & columns.subject.ids.keys() else columns.subject.first
        for column in filter(None, (unnamed, columns.reader)):
            if not row[column]:
                raise row.error(column, "the cell is empty. Fill it, or remove the row.")
        if lacking := next((column for column in row.lacks if column not in columns.unread), None):
            raise row.error(lacking, "the row ends before this column. Is the file cut short, or a cell missing?")
        labels, scores = dict.fromkeys(self._listed(row), Label.PRESENT), dict[str, float]()
        for column, findings in columns.findings.items():
            label, score = self._value(row, column)
            for finding in findings:
                if label:
                    labels[finding] = min(label, labels.get(finding, label), key=PRECEDENCE.index)
                if score is not None:
                    scores[finding] = max(score, scores.get(finding, score))
        return LabelRow(row.number, subject, bare_name(row[columns.reader]), labels, scores)

    def _listed(self, row: Row) -> Iterator[str]:
        cell = row[self.columns.listed]
        # A program does not misspell, and PadChest's "pericardial effusion" is no pleural one.
        is_typed = not (self.columns.of_boxes or cell.startswith("["))
        for name in names_in(cell):
            if findings := self.names.findings(name):
                yield from findings
            elif is_typed and name not in self.unknown_names and (meant := self.names.like(name)):
                problem = f"is {name[:40]!r} {meant}? Spell each name out, with | between two."
                raise row.error(self.columns.listed, problem)
            else:
                self.unknown_names[name] += 1

    def _value(self, row: Row, column: str) -> tuple[Label | None, float | None]:
        text = _plain_cell(row[column])
        if text in BLANKS:
            self.blanks += 1
            return None, None
        if text in WORDS:
            self._refuse_mixture(row, column, "a word", "a score")
            return WORDS[text], None
        number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
        if number in NUMBERS:
            return NUMBERS[number], number if self.of_model else None
        if not (self.of_model and math.isfinite(number)):
            allowed = "no score. Write a number" if self.of_model else "no label. Write 1, 0, -1 (uncertain), yes or no"
            hint = " Import a model's scores with the source `model`." if math.isfinite(number) and number % 1 else ""
            raise row.error(column, f"{row[column][:40]!r} is {allowed}, or leave it empty.{hint}")
        self._refuse_mixture(row, column, "a score", "a word")
        if "," in text:
            self._refuse_mixture(row, column, "a decimal comma", "a decimal point")
        elif "." in text:
            self._refuse_mixture(row, column, "a decimal point", "a decimal comma")
        return None, number

    def _refuse_mixture(self, row: Row, column: str, kind: str, rival: str) -> None:
        if rival in self.first_of_kind:
            raise row.error(
                column, f"{row[column]!r} has {kind}, but {self.first_of_kind[rival]} has {rival}. Keep to one."
            )
        if kind not in self.first_of_kind:
            self.first_of_kind[kind] = f"row {row.number}, column {column!r}"


def _settle_scores(opinions: LabelRows, cells: _Cells) -> list[str]:
    """Among real scores a 1 is no label, and among labels a -1 is no score."""
    if "a score" in cells.first_of_kind:
        opinions.keeps_labels = False
        return [f"{cells.blanks:,} cells hold no score."] if cells.blanks else []
    if "a word" in cells.first_of_kind or cells.blanks or opinions.has_minus_one:
        opinions.keeps_scores = False
    return []


@lru_cache(maxsize=256)
def _plain_cell(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").replace("–", "-")
    return text.rstrip(".") if text[:1].isalpha() else text

"""What a table of labels or scores says. Anything that could be read two ways is refused by row and column."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from jobs.errors import UserError
from studies.datasets.names import bare_name
from studies.findings import FINDINGS, Label
from studies.importing.disk_index import DiskIndex
from studies.labelers.interface import PRECEDENCE
from studies.labels.columns import (
    EXPECTED_COLUMNS,
    PARTS,
    SYNONYMS,
    LabelColumns,
    finding_called,
    finding_like,
    label_columns,
)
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
    | {SYNONYMS["effusion"], *PARTS.values()}
)
"""Those that a list has an opinion on even where it never names them."""

_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?")


@dataclass(slots=True)
class Opinion:
    """One row of the table."""

    row: int
    study: str
    patient: str
    reader: str
    labels: dict[str, Label] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)


class Opinions:
    """A table's rows, kept on disk, and what they hold between them."""

    def __init__(self) -> None:
        self._rows, self.count = DiskIndex(), 0
        self.labelled: set[str] = set()
        self.scored = self.has_minus_one = False
        self.keeps_labels = self.keeps_scores = True

    def append(self, opinion: Opinion) -> None:
        self._rows.add(
            "", [opinion.row, opinion.study, opinion.patient, opinion.reader, opinion.labels, opinion.scores]
        )
        self.count += 1
        self.labelled.update(opinion.labels)
        self.scored |= bool(opinion.scores)
        self.has_minus_one |= -1 in opinion.scores.values()

    def __iter__(self) -> Iterator[Opinion]:
        for row, study, patient, reader, labels, scores in self._rows.values():
            kept = {finding: Label(label) for finding, label in labels.items() if self.keeps_labels}
            yield Opinion(row, study, patient, reader, kept, scores if self.keeps_scores else {})


@dataclass(frozen=True)
class LabelTable:
    path: Path
    columns: LabelColumns
    findings: list[str]
    opinions: Opinions
    notes: list[str]


def read_label_table(path: Path, of_model: bool = False) -> LabelTable:
    """A model's table may hold scores. Where these are all 1, 0 or -1, they are labels too."""
    table = read_table(path, EXPECTED_COLUMNS)
    columns = label_columns(table)
    cells, opinions, notes = _Cells(columns, of_model), Opinions(), []
    for row in with_whole_ids(table, list(filter(None, (columns.study, columns.patient, columns.reader)))):
        if plain_name(row[columns.study]) in SUMMARY_ROWS:
            notes.append(f"Row {row.number} was left out as a summary.")
        else:
            opinions.append(cells.opinion(row))
    if not opinions.count:
        raise UserError(f"{path.name} has no rows below its header. Export the table again.")
    if of_model:
        notes += _settle_scores(opinions, cells)
    if columns.unread and not columns.listed:
        notes.append(f"These columns are none of the 14 findings and were not read: {', '.join(columns.unread)[:300]}.")
    if cells.unknown_names:
        counted = ", ".join(f"{name[:40]} ({count})" for name, count in cells.unknown_names.most_common(10))
        notes.append(f"These names are none of the 14 findings and were not read: {counted}.")
    known = {*columns.findings.values()} or NIH_FINDINGS | opinions.labelled
    if not (opinions.labelled or opinions.scored) and columns.listed:
        raise UserError(
            f"{path.name}: the column {columns.listed!r} names no finding. List them as Cardiomegaly|Edema."
        )
    findings = [finding for finding in FINDINGS if finding in known]
    return LabelTable(path, columns, findings, opinions, [f"{path.name}: {note}" for note in notes])


class _Cells:
    """Reads rows, and remembers what only the whole table shows."""

    def __init__(self, columns: LabelColumns, of_model: bool) -> None:
        self.columns, self.of_model = columns, of_model
        self.unknown_names: Counter[str] = Counter()
        self.first_of_kind: dict[str, str] = {}
        self.blanks = 0

    def opinion(self, row: Row) -> Opinion:
        columns = self.columns
        for column in filter(None, (columns.study, columns.reader)):
            if not row[column]:
                raise row.error(column, "the cell is empty. Fill it, or remove the row.")
        if lacking := next((column for column in row.lacks if column not in columns.unread), None):
            raise row.error(lacking, "the row ends before this column. Is the file cut short, or a cell missing?")
        opinion = Opinion(row.number, row[columns.study], row[columns.patient], bare_name(row[columns.reader]))
        for name in filter(None, map(str.strip, re.split(r"[|;,]", row[columns.listed]))):
            if finding := finding_called(name):
                opinion.labels[finding] = Label.PRESENT
            elif name not in self.unknown_names and (meant := finding_like(name)):
                raise row.error(columns.listed, f"is {name[:40]!r} {meant}? Spell each name out, with | between two.")
            else:
                self.unknown_names[name] += 1
        for column, finding in columns.findings.items():
            label, score = self._value(row, column)
            if label:
                opinion.labels[finding] = min(label, opinion.labels.get(finding, label), key=PRECEDENCE.index)
            if score is not None:
                opinion.scores[finding] = max(score, opinion.scores.get(finding, score))
        return opinion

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


def _settle_scores(opinions: Opinions, cells: _Cells) -> list[str]:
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

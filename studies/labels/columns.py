"""Which column of a label table holds what."""

from dataclasses import dataclass

from errors import UserError
from studies.importing.row_subjects import SUBJECT_COLUMNS, SubjectColumns, subject_columns
from studies.labels.finding_names import FindingNames
from studies.tables.reading import Table

READER_COLUMNS = (
    "reader id", "reader", "reader name", "radiologist", "rad id", "rater", "rater id", "annotator", "annotator id",
)  # fmt: skip
LIST_COLUMNS = ("finding labels", "labels")
BOX_CLASS, BOX_CORNER, BOX_SCORES = "class name", "x min", ("score", "confidence", "conf", "probability")


@dataclass(frozen=True)
class LabelColumns:
    subject: SubjectColumns
    reader: str
    findings: dict[str, list[str]]
    """From a column to the findings that it is, or is a part of."""
    listed: str
    """The one column that names a row's findings, in a table without a column for each."""
    of_boxes: bool
    """Whether a row is one box around one finding, so that a study's rows add up."""
    unread: list[str]


def expected_columns(names: FindingNames) -> list[str]:
    return [*SUBJECT_COLUMNS, *READER_COLUMNS, *LIST_COLUMNS, BOX_CLASS, *names.all]


def label_columns(table: Table, names: FindingNames) -> LabelColumns:
    where = f"{table.path.name}, row {table.header_row}"
    findings = {table.column(column): own for column in table.columns if (own := names.findings(column))}
    box_class = table.column(BOX_CLASS) if table.column(BOX_CORNER) and not findings else ""
    listed = "" if findings else box_class or table.column(*LIST_COLUMNS)
    if not (findings or listed):
        raise UserError(
            f"{where}: no column is named after a finding, such as Cardiomegaly, or 'Finding Labels'. "
            f"The columns are {', '.join(table.columns)[:200]}."
        )
    if box_class and table.column(*BOX_SCORES):
        raise UserError(f"{where}: boxes with scores are not read. Give a column of scores for each finding.")
    if next(iter(table), None) is None:
        raise UserError(f"{table.path.name} has no rows below its header. Export the table again.")
    if not (subject := subject_columns(table)).ids:
        raise UserError(f"{where}: no column names the study. Call it Study, Image ID, Path or Accession Number.")
    for column in subject.all.values():
        table.column(column)  # Refuses one that is there twice.
    first_columns: dict[str, str] = {}
    for column in findings:
        if (finding := names.whole(column)) and (first := first_columns.setdefault(finding, column)) != column:
            raise UserError(f"{where}: the columns {first!r} and {column!r} both give {finding}. Remove one.")
    reader = table.column(*READER_COLUMNS)
    unread = [column for column in table.columns if column not in {*subject.all.values(), reader, listed, *findings}]
    return LabelColumns(subject, reader, findings, listed, bool(box_class), unread)

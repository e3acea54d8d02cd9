"""Reading a table as people and spreadsheets save it. Columns are found by name, and rows are streamed."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from errors import UserError
from studies.datasets.names import SCIENTIFIC, plain_id
from studies.tables.grids import SPREADSHEET_DIGITS, Grid, grids_of
from studies.tables.writing import FORMULA_STARTS

HEADER_WITHIN_ROWS = 30
ROUNDED = "a spreadsheet has rounded this id. Format the column as text, and export it again."
TABLE_ENDINGS = re.compile(r"(\.(csv|tsv|tab|txt|xlsx|xlsm))?(\.gz)?$", re.IGNORECASE)


class Row(dict[str, str]):
    """Trimmed cells by column. A column that `Table.column` did not find reads as empty."""

    def __init__(self, file_name: str, number: int, cells: dict[str, str], lacks: list[str]) -> None:
        super().__init__(cells)
        self.file_name = file_name
        self.number = number
        """As a spreadsheet shows it."""
        self.lacks = lacks
        """The columns before which the row ended. They read as empty."""

    def __missing__(self, column: str | None) -> str:
        return ""

    def error(self, column: str, problem: str) -> UserError:
        return UserError(f"{self.file_name}, row {self.number}, column {column!r}: {problem}")


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    header_row: int
    grid: Grid
    sheet: str

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.header)))

    def column(self, *names: str) -> str:
        """The first of these names that the table has, as the table spells it, or "". See `plain_name`."""
        for name in map(plain_name, names):
            if found := [column for column in self.header if column and plain_name(column) == name]:
                if len(found) > 1:
                    raise UserError(
                        f"{self.path.name}, row {self.header_row}: the column {found[0]!r} is there twice. Remove one."
                    )
                return found[0]
        return ""

    def __iter__(self) -> Iterator[Row]:
        """Without empty rows, comments and repeats of the header."""
        width = len(self.header)
        with closing(self.grid()) as grid:
            for number, raw in islice(enumerate(grid, 1), self.header_row, None):
                cells = [_trimmed(cell) for cell in raw]
                if _is_aside(cells) or cells[:width] == self.header:
                    continue
                if any(cells[width:]):
                    raise UserError(
                        f"{self.path.name}, row {number}: there are cells after the last column, {self.header[-1]!r}. "
                        "Name their column, or put quotes around cells that hold the separator."
                    )
                named = {column: cell for column, cell in zip(self.header, cells, strict=False) if column}
                lacks = [column for column in self.header[len(cells) :] if column]
                yield Row(self.path.name, number, named | dict.fromkeys(lacks, ""), lacks)


def with_whole_ids(rows: Iterable[Row], columns: Collection[str]) -> Iterator[Row]:
    """The rows, unless a spreadsheet has rounded the ids in these columns, which could make two studies one.

    Written out in full, a rounded id only ends in zeros. So may a true one, but not every id of a column.
    """
    padded: dict[str, dict[str, Row]] = {column: {} for column in columns}
    for row in rows:
        for column in columns:
            if is_rounded(row[column]):
                raise row.error(column, ROUNDED)
            if column in padded and row[column].isdecimal() and (tail := row[column][SPREADSHEET_DIGITS:]):
                if tail.strip("0"):
                    del padded[column]
                elif len(padded[column]) < 3:
                    padded[column].setdefault(row[column], row)
        yield row
    for column, ids in padded.items():
        if sum(len(one) - SPREADSHEET_DIGITS for one in ids) >= 3:
            raise next(iter(ids.values())).error(column, ROUNDED)


def is_rounded(name: str) -> bool:
    return bool(SCIENTIFIC.fullmatch(plain_id(name)))


def read_table(path: Path | str, expected: Collection[str] = ()) -> Table:
    """Opens CSV, TSV or XLSX, gzipped or not, whatever its ending.

    `expected` are names of columns that it may have. They tell the header from a title, and choose among sheets.
    Two sheets that both fit are refused: they may be two years to add up, or two readers to keep apart.
    """
    path, names = Path(path), {plain_name(name) for name in expected}
    candidates, failures = [], []
    for sheet, grid in grids_of(path):
        rows: list[list[str]] = []
        try:
            with closing(grid()) as cells:
                rows.extend([_trimmed(cell) for cell in row] for row in islice(cells, HEADER_WITHIN_ROWS))
        except UserError as error:
            failures.append(error)  # Under the wrong separator, quotes seem misplaced.
        if (index := _header_index(rows, names)) is not None:
            header = rows[index]
            while not header[-1]:
                header.pop()
            fitting = sum(len(row) >= len(header) and not any(row[len(header) :]) for row in rows[index + 1 :])
            fit = (_known(header, names), len(header) > 1, fitting * len(header), len(header))
            candidates.append((fit, Table(path, header, index + 1, grid, sheet)))
    if not candidates:
        raise failures[0] if failures else UserError(f"{path.name} is empty. Export the table again.")
    best = max(candidates, key=lambda candidate: candidate[0])[1]
    for _, other in candidates:
        if other.sheet != best.sheet and _is_another_part(other, best, names):
            raise UserError(
                f"{path.name} has such a table on the sheet {best.sheet!r}, and another on {other.sheet!r}. "
                "Put their rows on one sheet, or save each sheet as a file of its own."
            )
    return best


def plain_name(name: str) -> str:
    """A column's name without case, spaces and punctuation: `Patient ID`, `patient_id` and `PatientID` are one."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def table_stem(path: Path) -> str:
    return TABLE_ENDINGS.sub("", path.name, count=1) or path.name


def _header_index(rows: list[list[str]], names: set[str]) -> int | None:
    """The row with most of the expected names, else the first that is as wide as the table."""
    filled = {index: sum(map(bool, row)) for index, row in enumerate(rows) if not _is_aside(row)}
    if not filled:
        return None
    best = max(filled, key=lambda index: (_known(rows[index], names), -index))
    if _known(rows[best], names):
        return best
    usual = sorted(filled.values())[len(filled) // 2]
    # pandas and R leave the first column unnamed.
    return next(index for index, count in filled.items() if count + (not rows[index][0]) >= usual)


def _is_another_part(other: Table, best: Table, names: set[str]) -> bool:
    """Not a legend or a summary, but rows that would be lost: of another year, another reader or another draft."""
    own, wanted = ([name for name in map(plain_name, one.header) if name in names] for one in (other, best))
    is_alike = other.header == best.header or (len(own) > 1 and (wanted[0] in own or len(own) == len(wanted)))
    with closing(other.grid()) as rows:
        return is_alike and not all(map(_is_aside, islice(rows, other.header_row, None)))


def _known(row: list[str], names: set[str]) -> int:
    return sum(len(cell) < 100 and plain_name(cell) in names for cell in row)


def _is_aside(cells: list[str]) -> bool:
    return not any(cells) or (cells[0].startswith(("# ", "```", "sep=")) and not any(cells[1:]))


def _trimmed(cell: str) -> str:
    cell = cell.strip().strip("\ufeff\u200b")
    return cell[1:] if cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1) else cell

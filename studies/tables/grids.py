"""A file as rows of text, before anything is known of its header: CSV in any dialect and encoding, or XLSX."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import partial
from pathlib import Path
from typing import IO, Any

from errors import UserError
from storage.files import MAX_UNPACKING_RATIO
from studies.tables.encodings import decoded

Cells = Generator[list[str], None, None]
Grid = Callable[[], Cells]
"""One way to read a file: by one separator, or one sheet. Each call starts again from the top."""

SEPARATORS = (",", ";", "\t", "|")
MAX_LINE_CHARACTERS = 4_000_000
MAX_WORKBOOK_BYTES = 512 * 2**20
SAMPLE_BYTES = 65536
SPREADSHEET_DIGITS = 15
"""Of a number, a spreadsheet keeps this many. The others become zeros."""
PADDED_FORMAT = re.compile(r'(?:"[^"]*"|\\.)*00(?:0|-|"[^"]*"|\\.)*')

csv.field_size_limit(MAX_LINE_CHARACTERS)


def grids_of(path: Path) -> list[tuple[str, Grid]]:
    """Each with its sheet's title, which is "" in a text file."""
    with _opened(path) as file:
        start = file.read(4)
    if start.startswith(b"PK\x03\x04"):
        with _workbook(path) as workbook:
            titles = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        return [(title, partial(_sheet_rows, path, title)) for title in titles]
    encoding = _encoding_of(path)
    return [("", partial(_text_rows, path, encoding, separator)) for separator in SEPARATORS]


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            yield gzip.GzipFile(fileobj=file) if is_packed else file  # type: ignore[misc]
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path.name} is damaged or cut short. Copy or download it again.") from error
    except OSError as error:
        raise UserError(
            f"Cannot read the table {path} ({error.strerror}). Give the path of a CSV or XLSX file."
        ) from error


def _encoding_of(path: Path) -> str:
    """From a sample, since a table may be larger than memory: its start, and the first blocks that are not ASCII."""
    with _opened(path) as file:
        sample = file.read(4096)
        while (len(sample) < SAMPLE_BYTES or not sample[-1:].isascii()) and (block := file.read(4096)):
            if file.tell() > _unpacked_limit(path):
                raise _unpacks_too_far(path)
            sample += b"" if block.isascii() else block
            if len(sample) > MAX_LINE_CHARACTERS:
                break
    match = decoded(sample)
    if (
        sample.startswith((b"\xd0\xcf\x11\xe0", b"%PDF"))
        or not match
        or len(re.findall("[\0-\x08]", str(match)[:4096])) > 8
    ):
        raise UserError(
            f"{path.name} is not a table that Overread reads. Save it as CSV or XLSX, in UTF-8 and without a password."
        )
    return match.encoding


def text_lines(path: Path) -> Iterator[str]:
    """For a format that is no table, such as JSON lines, with the same encodings and limits."""
    return _lines(path, _encoding_of(path))


def _text_rows(path: Path, encoding: str, separator: str) -> Cells:
    rows_read = 0
    with closing(_lines(path, encoding)) as lines:
        try:
            for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
                rows_read += 1
                yield cells
        except csv.Error as error:
            raise UserError(
                f"{path.name}, row {rows_read + 1}: a quotation mark is not closed, or text follows it. "
                "Mend the row, or save the table as XLSX."
            ) from error


def _lines(path: Path, encoding: str) -> Generator[str, None, None]:
    allowance = _unpacked_limit(path)
    with _opened(path) as file:
        text = io.TextIOWrapper(file, encoding, newline="")
        try:
            while line := text.readline(MAX_LINE_CHARACTERS):
                if (allowance := allowance - len(line)) < 0:
                    raise _unpacks_too_far(path)
                if len(line) == MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{path.name} has a line of over {MAX_LINE_CHARACTERS:,} characters. Is it a table?"
                    )
                yield line.replace("\0", "").removeprefix("\ufeff")
        except UnicodeError as error:
            raise UserError(f"{path.name} is cut short, or mixes encodings. Save it again in UTF-8.") from error


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    with _opened(path) as file:
        try:
            _refuse_dangerous_workbook(path, file)
            with warnings.catch_warnings(action="ignore"):
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield workbook
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError, RuntimeError, OSError) as error:
            raise UserError(f"{path.name} is not a workbook, or is damaged. Save it again as XLSX or CSV.") from error


def _refuse_dangerous_workbook(path: Path, file: IO[bytes]) -> None:
    if isinstance(file, gzip.GzipFile):
        raise UserError(f"{path.name} is an archive inside an archive. Unpack it first.")
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > _unpacked_limit(path):
            raise _unpacks_too_far(path)
        if unpacked > MAX_WORKBOOK_BYTES:
            raise UserError(f"{path.name} unpacks to over {MAX_WORKBOOK_BYTES // 2**20} MB. Save it as CSV.")
        for member in archive.infolist():
            with archive.open(member) as part:
                if b"<!DOCTYPE" in part.read(65536).replace(b"\0", b"") and member.filename.endswith((".xml", ".rels")):
                    raise UserError(f"{path.name} holds XML with a DTD, which is refused. Save it as CSV.")


def _sheet_rows(path: Path, title: str) -> Cells:
    with _workbook(path) as workbook:
        sheet, width = workbook[title], 0
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table short.
        for cells in sheet.iter_rows():
            width = max(width, len(cells))
            yield [*map(_cell_text, cells), *[""] * (width - len(cells))]


def _cell_text(cell: Any) -> str:
    value = cell.value
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return _whole_number(value, cell.number_format)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _whole_number(value: float, number_format: str) -> str:
    """An id is what its cell shows, such as 0070001 or 007-0001. One that lost digits is written as a rounded one."""
    digits = str(int(value))
    if (lost := digits[SPREADSHEET_DIGITS:]) and (isinstance(value, float) or not lost.strip("0")):
        return f"{value:.{SPREADSHEET_DIGITS - 1}E}"
    if value < 0 or not PADDED_FORMAT.fullmatch(number_format):
        return digits
    parts = re.findall(r'"[^"]*"|\\.|.', number_format)
    first, *others = [index for index, part in enumerate(parts) if part == "0"]
    digits = digits.zfill(len(others) + 1)
    shown = dict(zip(reversed(others), reversed(digits), strict=False)) | {first: digits[: -len(others)]}
    return "".join(shown.get(index, part.strip('"').removeprefix("\\")) for index, part in enumerate(parts))


def _unpacked_limit(path: Path) -> int:
    return MAX_UNPACKING_RATIO * path.stat().st_size


def _unpacks_too_far(path: Path) -> UserError:
    return UserError(
        f"{path.name} unpacks to more than {MAX_UNPACKING_RATIO} times its size. If you trust it, unpack it yourself."
    )

"""A file as rows of text, before anything is known of its header: CSV in any dialect and encoding, or XLSX."""

import codecs
import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import partial
from pathlib import Path
from typing import IO, Any

from jobs.errors import UserError
from jobs.files import MAX_UNPACKING_RATIO

Cells = Generator[list[str], None, None]
Grid = Callable[[], Cells]
"""One way to read a file: by one separator, or one sheet. Each call starts again from the top."""

SEPARATORS = (",", ";", "\t", "|")
MAX_LINE_CHARACTERS = 4_000_000
MAX_WORKBOOK_BYTES = 512 * 2**20

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _as_windows_text(error: Any) -> tuple[str, int]:
    """What is not UTF-8 was saved by Windows. Deciding byte by byte saves reading a large file twice."""
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows", _as_windows_text)
csv.field_size_limit(MAX_LINE_CHARACTERS)


def grids_of(path: Path) -> list[Grid]:
    with _opened(path) as file:
        start = file.read(4096)
    if start.startswith(b"PK\x03\x04"):
        with _workbook(path) as workbook:
            titles = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        return [partial(_sheet_rows, path, title) for title in titles]
    encoding = _encoding_of(start)
    if (
        start.startswith((b"\xd0\xcf\x11\xe0", b"%PDF"))
        or len(re.findall("[\0-\x08]", start.decode(encoding, "replace"))) > 8
    ):
        raise UserError(f"{path.name} is not a table that Overread reads. Save it as CSV or XLSX, without a password.")
    return [partial(_text_rows, path, encoding, separator) for separator in SEPARATORS]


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


def _encoding_of(start: bytes) -> str:
    if marked := next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None):
        return marked
    for encoding, high_bytes, low_bytes in (
        ("utf-16-le", start[1::2], start[::2]),
        ("utf-16-be", start[::2], start[1::2]),
    ):
        if high_bytes.count(0) > len(high_bytes) / 2 > low_bytes.count(0):
            return encoding
    return "utf-8-sig"


def text_lines(path: Path) -> Iterator[str]:
    """For a format that is no table, such as JSON lines, with the same encodings and limits."""
    with _opened(path) as file:
        encoding = _encoding_of(file.read(4096))
        file.seek(0)
        yield from _lines(path, io.TextIOWrapper(file, encoding, "windows" if encoding == "utf-8-sig" else "replace"))


def _text_rows(path: Path, encoding: str, separator: str) -> Cells:
    rows_read = 0
    with _opened(path) as file:
        text = io.TextIOWrapper(file, encoding, "windows" if encoding == "utf-8-sig" else "replace", newline="")
        try:
            for cells in csv.reader(_lines(path, text), delimiter=separator, skipinitialspace=True, strict=True):
                rows_read += 1
                yield cells
        except csv.Error as error:
            raise UserError(
                f"{path.name}, row {rows_read + 1}: a quotation mark is not closed, or text follows it. "
                "Mend the row, or save the table as XLSX."
            ) from error


def _lines(path: Path, text: IO[str]) -> Iterator[str]:
    allowance = _unpacked_limit(path)
    while line := text.readline(MAX_LINE_CHARACTERS):
        if (allowance := allowance - len(line)) < 0:
            raise _unpacks_too_far(path)
        if len(line) == MAX_LINE_CHARACTERS:
            raise UserError(f"{path.name} has a line of over {MAX_LINE_CHARACTERS:,} characters. Is it a table?")
        yield line.replace("\0", "")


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
        for values in sheet.iter_rows(values_only=True):
            width = max(width, len(values))
            yield [*map(_cell_text, values), *[""] * (width - len(values))]


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _unpacked_limit(path: Path) -> int:
    return MAX_UNPACKING_RATIO * path.stat().st_size


def _unpacks_too_far(path: Path) -> UserError:
    return UserError(
        f"{path.name} unpacks to more than {MAX_UNPACKING_RATIO} times its size. If you trust it, unpack it yourself."
    )

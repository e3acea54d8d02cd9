"""Opening DICOM files as hospitals have them: any name, with or without preamble and file meta."""

import io
import math
import warnings
import zlib
from pathlib import Path

import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.filereader import read_dataset, read_preamble
from pydicom.multival import MultiValue
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)

from errors import UserError
from studies.images import limits

# pydicom's complaints quote the value at fault, which may be a patient's name.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE
warnings.filterwarnings("ignore", module="pydicom")

# How a file without a preamble begins: with the file meta group, or group 8 in either byte order.
FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def is_dicom(path: Path) -> bool:
    """By content, never by name."""
    limits.check_file(path)
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise limits.unreadable(error) from error
    return start[128:] == b"DICM" or start.startswith(FIRST_GROUPS)


def read_header(path: Path) -> Dataset:
    """Everything before the pixels. The file meta always names a transfer syntax."""
    return _read(path, stop_before_pixels=True)


def read_dicom(path: Path) -> Dataset:
    """The whole file, with its pixels not yet decoded."""
    header = read_header(path)
    limits.check_pixels(whole_number(header, "Columns"), whole_number(header, "Rows"))
    return _read(path, stop_before_pixels=False)


def whole_number(dataset: Dataset, keyword: str, default: int = 0) -> int:
    try:
        return int(dataset.get(keyword) or default)
    except Exception:  # pydicom parses a value when it is first asked for, and fails in many ways.
        return default


def numbers_of(dataset: Dataset, keyword: str) -> list[float]:
    """Empty where the element is missing, blank or no number."""
    try:
        value = dataset.get(keyword)
        parts = value if isinstance(value, MultiValue | list) else [value]
        numbers = [float(str(part).replace(",", ".")) for part in parts]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def kind_of(dataset: Dataset) -> str:
    """What the object is, in the standard's words, such as "CT Image" or "X-Ray Radiation Dose SR"."""
    sop_class = UID(str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID") or ""))
    return "object of unknown class" if sop_class.name == sop_class else sop_class.name.replace(" Storage", "")


class _ClampedFile(io.BufferedReader):
    """Python allocates what a read asks for, and a damaged length field asks for gigabytes."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size if size is None else min(size, self._size))


def _read(path: Path, stop_before_pixels: bool) -> Dataset:
    if not is_dicom(path):
        raise UserError("The file is not DICOM. Export it from the archive again.")
    try:
        with _ClampedFile(path) as file:
            _check_deflated_size(file)
            file.seek(0)
            dataset = pydicom.dcmread(file, force=True, stop_before_pixels=stop_before_pixels)
        if not dataset.file_meta.get("TransferSyntaxUID"):
            dataset.file_meta.TransferSyntaxUID = _syntax_as_read(dataset)
    except UserError:
        raise
    except Exception as error:
        raise UserError("The DICOM header is damaged or cut short. Export the file again.") from error
    return dataset


def _syntax_as_read(dataset: Dataset) -> UID:
    implicit, little_endian = dataset.original_encoding
    if implicit:
        return ImplicitVRLittleEndian
    return ExplicitVRLittleEndian if little_endian else ExplicitVRBigEndian


def _check_deflated_size(file: _ClampedFile) -> None:
    """pydicom inflates a deflated file whole, even to read its header."""
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    if FileMetaDataset(meta).get("TransferSyntaxUID") != DeflatedExplicitVRLittleEndian:
        return
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while chunk := file.read(2**14):
        size += len(inflater.decompress(chunk))
        if size > limits.MAX_BYTES:
            raise UserError("The file inflates past the limit of 512 MB. Export a smaller image.")

"""The stored pixel values of a DICOM image, out of whichever compression holds them."""

import struct

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from errors import UserError
from studies.images import limits
from studies.images.dicom_files import kind_of, whole_number
from studies.images.gdcm_process import decode_with_gdcm
from studies.images.radiograph import grey

# Left to itself pydicom tries GDCM first on everything, in this process.
PLUGINS = {
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
    uid.RLELossless: "pydicom",
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
}
JPEG_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}


def stored_values(dataset: Dataset) -> np.ndarray:
    """Rows by columns. A colour image becomes grey."""
    if not any(keyword in dataset for keyword in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        if "Rows" in dataset:
            raise UserError("The file ends before its pixels do. Export it again.")
        raise UserError(f"This DICOM {kind_of(dataset)} holds no image. Choose a radiograph.")
    limits.check_pixels(whole_number(dataset, "Columns"), whole_number(dataset, "Rows"))
    if (frames := whole_number(dataset, "NumberOfFrames", 1)) > 1:
        raise UserError(f"This DICOM {kind_of(dataset)} has {frames} frames, and a radiograph has one. Export one.")
    syntax = dataset.file_meta.TransferSyntaxUID
    plugin = _plugin(dataset, syntax)
    try:
        if syntax.is_compressed and syntax != uid.RLELossless:
            _check_codestream_size(dataset)
        if plugin == "gdcm":
            stored = decode_with_gdcm(dataset)
        elif syntax.is_compressed and syntax != uid.RLELossless:
            stored = pixel_array(dataset, index=0, decoding_plugin=plugin)
        else:
            words = pixel_array(dataset, index=0, decoding_plugin=plugin, correct_unused_bits=False)
            stored = _without_unused_bits(words, dataset)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            stored = apply_color_lut(stored, dataset)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The pixels ({syntax.name}) are damaged or cut short. Export the file again.") from error
    return grey(stored) if stored.ndim == 3 else stored


def _without_unused_bits(words: np.ndarray, dataset: Dataset) -> np.ndarray:
    """The bits above BitsStored may hold anything, unless the header understates it and they hold the image."""
    bits = whole_number(dataset, "BitsStored")
    if words.dtype.kind == "f" or not 0 < bits < words.itemsize * 8:
        return words
    unused = words.itemsize * 8 - bits
    stored = words << unused >> unused
    if int(words.max()) < 2**bits or _has_embedded_overlay(dataset):
        return stored
    # An image's highest bits change seldom, and divide it into broad regions. Junk is scattered, and writing is thin.
    high = words >> bits
    regions = np.mean(high != np.median(high)) > 0.1 and np.mean(high[:, 1:] != high[:, :-1]) < 0.2
    return words if regions or _roughness(words) < _roughness(stored) else stored


def _has_embedded_overlay(dataset: Dataset) -> bool:
    bit_positions = (dataset.get((group, 0x0102)) for group in range(0x6000, 0x6020, 2))
    return any(position and position.value for position in bit_positions)


def _roughness(values: np.ndarray) -> float:
    return float(np.abs(np.diff(values.astype(np.float32), axis=1)).sum())


def _plugin(dataset: Dataset, syntax: uid.UID) -> str:
    try:
        available = get_decoder(syntax).available_plugins
    except NotImplementedError as error:
        raise UserError(f"Overread cannot read the transfer syntax {syntax.name}. Export it uncompressed.") from error
    if syntax == uid.JPEGExtended12Bit and whole_number(dataset, "BitsStored") > 8:
        if "pylibjpeg" in available:
            return "pylibjpeg"
        raise UserError(
            f"12-bit JPEG Extended ({syntax}) is read only by the GPL package pylibjpeg-libjpeg. "
            "Install that, or export the file in another transfer syntax."
        )
    return PLUGINS.get(syntax, "")


def _check_codestream_size(dataset: Dataset) -> None:
    """A decoder allocates what its own header says, whatever the DICOM header does."""
    columns, rows = _codestream_size(get_frame(dataset.PixelData, 0, number_of_frames=1))
    limits.check_pixels(columns, rows)
    if (columns, rows) != (dataset.Columns, dataset.Rows):
        raise UserError(
            f"The header says {dataset.Columns}×{dataset.Rows} pixels, but the file holds {columns}×{rows}. "
            "Export it again."
        )


def _codestream_size(frame: bytes) -> tuple[int, int]:
    if not frame.startswith(b"\xff\xd8"):
        right, bottom, left, top = struct.unpack_from(">4I", frame, frame.index(b"\xff\x4f\xff\x51") + 8)
        return right - left, bottom - top
    position = 2
    while (marker := frame[position + 1]) not in JPEG_FRAME_MARKERS:
        position += 1 if marker == 0xFF else 2 + int.from_bytes(frame[position + 2 : position + 4])
    rows, columns = struct.unpack_from(">2H", frame, position + 5)
    return columns, rows

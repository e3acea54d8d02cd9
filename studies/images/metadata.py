"""Pictures without what is embedded beside their pixels: comments, EXIF, XMP, thumbnails, and whatever trails them."""

import io
import re

import numpy as np
from PIL import ExifTags
from PIL import Image as Pillow
from pydicom import dcmwrite
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate, get_frame
from pydicom.uid import JPEGTransferSyntaxes

from studies.images.radiograph import Radiograph

PNG_START, JPEG_START = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
JPEG_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")
START_OF_SCAN, END_OF_IMAGE, FIRST_APPLICATION_MARKER = 0xDA, 0xD9, 0xE0
COLOUR_SEGMENTS = (b"\xff\xe0\x00\x10JFIF\x00", b"\xff\xee\x00\x0eAdobe")
"""These two have a fixed length, and tell the decoder what the components mean."""


def bare_picture(content: bytes, decoded: Radiograph) -> tuple[bytes, str]:
    """The file and its ending. PNG and JPEG keep their compressed pixels; other formats become PNG, without loss."""
    for start, bare_of, ending in ((PNG_START, _bare_png, ".png"), (JPEG_START, _bare_jpeg, ".jpg")):
        if content.startswith(start) and ((bare := bare_of(content)) == content or not _is_turned(content)):
            return bare, ending
    png = io.BytesIO()
    values = decoded.values.astype(np.uint8) if decoded.window == (0, 255) else decoded.values
    Pillow.fromarray(values).save(png, "PNG", compress_level=3)
    return png.getvalue(), ".png"


def bare_dicom(dataset: Dataset) -> bytes:
    """The dataset as a file. A picture that was wrapped as DICOM still has its own metadata inside the pixel data."""
    if dataset.file_meta.TransferSyntaxUID in JPEGTransferSyntaxes:
        frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
        if not frame.startswith(bare := _bare_jpeg(frame)) or len(frame) > len(bare) + 1:  # It may be padded by a byte.
            dataset.PixelData = encapsulate([bare])
    content = io.BytesIO()
    dcmwrite(content, dataset, enforce_file_format=True)
    return content.getvalue()


def _bare_jpeg(content: bytes) -> bytes:
    kept, position, in_scan = [JPEG_START], 2, False
    while marker := JPEG_MARKER.search(content, position):
        if in_scan:
            kept.append(content[position : marker.start()])
        if (code := marker[1][0]) == END_OF_IMAGE:
            return b"".join([*kept, marker[0]])
        position = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        segment, in_scan = content[marker.start() : position], code == START_OF_SCAN
        if code < FIRST_APPLICATION_MARKER or segment.startswith(COLOUR_SEGMENTS):
            kept.append(segment)
    return b"".join([*kept, content[position:]])


def _bare_png(content: bytes) -> bytes:
    kept, position, kind = [PNG_START], len(PNG_START), b""
    while position < len(content) and kind != b"IEND":
        kind = content[position + 4 : position + 8]
        end = position + 12 + int.from_bytes(content[position : position + 4])
        if kind in PIXEL_CHUNKS:
            kept.append(content[position:end])
        position = end
    return b"".join(kept)


def _is_turned(content: bytes) -> bool:
    with Pillow.open(io.BytesIO(content)) as picture:
        return picture.getexif().get(ExifTags.Base.Orientation, 1) != 1

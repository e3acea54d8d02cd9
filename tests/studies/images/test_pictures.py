import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from errors import UserError
from studies.images.decoding import decode

DEEP = np.arange(65536, dtype=np.uint16).reshape(256, 256)


def png(columns, rows, depth, colour_type, scanlines=b""):
    chunks = [
        b"IHDR" + struct.pack(">2I5B", columns, rows, depth, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(scanlines),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_a_sixteen_bit_png_keeps_every_level(tmp_path, colour_type, channels):
    scanlines = b"".join(b"\0" + np.repeat(row, channels).astype(">u2").tobytes() for row in DEEP)
    (tmp_path / "deep.png").write_bytes(png(256, 256, 16, colour_type, scanlines))
    assert np.array_equal(decode(tmp_path / "deep.png").values, DEEP)


def test_twelve_bits_in_a_sixteen_bit_file_are_not_shown_dark(tmp_path):
    Image.fromarray(np.array([[0, 819, 4095]], np.uint16)).save(tmp_path / "twelve.png")
    assert decode(tmp_path / "twelve.png").display().tolist() == [[0, 51, 255]]


def test_an_eight_bit_picture_is_shown_as_it_is_whatever_its_name(tmp_path):
    Image.fromarray(np.array([[40, 90]], np.uint8)).convert("RGB").save(tmp_path / "chest.dcm", "PNG")
    assert decode(tmp_path / "chest.dcm").display().tolist() == [[40, 90]]


def test_a_photograph_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    Image.fromarray(np.array([[10, 20]], np.uint8)).save(tmp_path / "turned.png", exif=exif)
    assert decode(tmp_path / "turned.png").display().tolist() == [[10], [20]]


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty"), (b"%PDF-1.7", "PDF"), (b"Findings: none.", "not an image"), (png(64, 64, 8, 0)[:44], "damaged")],
)
def test_what_is_no_picture_is_refused_by_name(tmp_path, content, reason):
    (tmp_path / "image.png").write_bytes(content)
    with pytest.raises(UserError, match=reason):
        decode(tmp_path / "image.png")

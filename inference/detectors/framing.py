"""What a detector sees of a radiograph, whatever its size, padding and exposure."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

LEAST_SPREAD = 3
"""In grey levels. A line at the edge that varies less is padding, JPEG's noise included."""
GREY, CONTRAST = 0.5, 0.25

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the image's width and height."""
WHOLE: Box = (0, 0, 1, 1)


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray
    """A square, with the same mean and spread for every image, on a scale from 0 for black to 1 for white."""
    box: Box
    """The part of the image that it shows."""


def frame(grey: np.ndarray, size: int) -> Frame:
    """The 8-bit image less its padding, stretched to a square. A crop could lose the costophrenic angles."""
    picture = Image.fromarray(grey)
    box = content_box(picture)
    corners = (box[0] * picture.width, box[1] * picture.height, box[2] * picture.width, box[3] * picture.height)
    pixels = np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC, corners), dtype=np.float32)
    return Frame(GREY + CONTRAST * (pixels - pixels.mean()) / max(pixels.std(), 1), box)


def content_box(picture: Image.Image) -> Box:
    lines = 256
    small = np.asarray(picture.resize((lines, lines), Image.Resampling.BOX))
    columns, rows = (np.flatnonzero(small.std(axis=axis) >= LEAST_SPREAD) for axis in (0, 1))
    if min(len(columns), len(rows)) < lines / 8:
        return WHOLE
    return int(columns[0]) / lines, int(rows[0]) / lines, int(columns[-1] + 1) / lines, int(rows[-1] + 1) / lines

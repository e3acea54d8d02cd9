"""Where a detector sees a finding: a square grid that is stretched over the whole image, as `render` shows it."""

from base64 import b64decode, b64encode
from math import isqrt

import numpy as np
from scipy.ndimage import map_coordinates

from inference.detectors.framing import Box

CELLS = 20
"""Along each side."""


def over_image(evidence: np.ndarray, box: Box) -> np.ndarray:
    """From a grid over the framed part of an image. The strongest cell is 1, and the weaker half are 0."""
    left, top, right, bottom = box
    centres = (np.arange(CELLS) + 0.5) / CELLS
    down, across = np.meshgrid((centres - top) / (bottom - top), (centres - left) / (right - left), indexing="ij")
    places = [down * evidence.shape[0] - 0.5, across * evidence.shape[1] - 0.5]
    heat = map_coordinates(evidence - np.median(evidence), places, order=1, mode="nearest").clip(min=0)
    heat[(np.minimum(down, across) < 0) | (np.maximum(down, across) > 1)] = 0
    return np.asarray(heat / (heat.max() or 1))


def peak(heat: np.ndarray) -> tuple[float, float]:
    """The middle of the hottest cell, as shares of the image's width and height."""
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    return float(column + 0.5) / heat.shape[1], float(row + 0.5) / heat.shape[0]


def pack(heat: np.ndarray) -> str:
    return b64encode(np.rint(heat * 255).astype(np.uint8).tobytes()).decode()


def unpack(packed: str) -> np.ndarray:
    cells = np.frombuffer(b64decode(packed), dtype=np.uint8)
    return cells.reshape(isqrt(len(cells)), -1) / 255

"""Display shutters (PS3.3 C.7.6.11), with which a device hides what lies outside the collimated field."""

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw
from pydicom.dataset import Dataset

from studies.images.dicom_files import numbers_of

EDGES = (
    "ShutterLeftVerticalEdge",
    "ShutterUpperHorizontalEdge",
    "ShutterRightVerticalEdge",
    "ShutterLowerHorizontalEdge",
)
LEAST_LEFT_OPEN = 0.05
"""A shutter that leaves less of the image is a mistake in the header, and is not drawn."""


def covered_by_shutter(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray:
    """Of several shapes, each covers its part. The header counts rows and columns from 1."""
    covered, shapes = np.zeros(shape, bool), str(dataset.get("ShutterShape") or "").upper()
    for name, opening_of in (("RECTANGULAR", _rectangle), ("CIRCULAR", _circle), ("POLYGONAL", _polygon)):
        opening = opening_of(dataset, shape) if name in shapes else None
        if opening is not None and np.mean(opening & ~covered) >= LEAST_LEFT_OPEN:
            covered |= ~opening
    return covered


def _rectangle(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray | None:
    if len(edges := [edge for keyword in EDGES for edge in numbers_of(dataset, keyword)]) != 4:
        return None
    (left, top, right, bottom), (rows, columns) = edges, np.ogrid[1 : shape[0] + 1, 1 : shape[1] + 1]
    return ((rows >= top) & (rows <= bottom)) & ((columns >= left) & (columns <= right))


def _circle(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray | None:
    circle = numbers_of(dataset, "CenterOfCircularShutter") + numbers_of(dataset, "RadiusOfCircularShutter")
    if len(circle) != 3:
        return None
    (row, column, radius), (rows, columns) = circle, np.ogrid[1 : shape[0] + 1, 1 : shape[1] + 1]
    return (rows - row) ** 2 <= radius**2 - (columns - column) ** 2


def _polygon(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray | None:
    if len(vertices := numbers_of(dataset, "VerticesOfThePolygonalShutter")) < 6 or len(vertices) % 2:
        return None
    opening = Pillow.new("1", (shape[1], shape[0]))
    corners = [(column - 1, row - 1) for row, column in zip(vertices[::2], vertices[1::2], strict=True)]
    ImageDraw.Draw(opening).polygon(corners, fill=1, outline=1)
    return np.asarray(opening)

"""What a reader drew on an image, in pixels from its top left corner, whatever the viewer's zoom or turn."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from errors import UserError

MARKS = "marks"
"""The name of the answer that holds them, as JSON."""
POINTS = {"box": 2, "point": 1, "length": 2, "ratio": 4}
LEAST_OVERLAP = 0.3
"""Intersection over union, from which two boxes mark the same place."""
NEAR = 0.05
"""Two points do within this share of the image's diagonal."""


@dataclass(frozen=True)
class Mark:
    kind: str
    image: int
    size: Sequence[int]
    """The image's columns and rows as it is shown, with square pixels."""
    points: Sequence[Sequence[float]]
    """A box's top left and bottom right. A ratio has the ends of the heart's line, then of the thorax's."""
    finding: str = ""
    value: float | None = None
    unit: str = ""

    @property
    def corners(self) -> tuple[float, float, float, float]:
        across, down = zip(*self.points, strict=True)
        return min(across), min(down), max(across), max(down)

    @property
    def area(self) -> float:
        left, top, right, bottom = self.corners
        return (right - left) * (bottom - top)


def parse_marks(answer: str) -> list[Mark]:
    try:
        marks = [Mark(**each) for each in json.loads(answer or "[]")]
        for mark in marks:
            numbers = [*mark.size, mark.value or 0, *(at for x, y in mark.points for at in (x, y))]
            shaped = (len(mark.points), len(mark.size), type(mark.image)) == (POINTS[mark.kind], 2, int)
            if not (
                shaped and all(map(math.isfinite, numbers)) and min(mark.size) > 0 and mark.unit in ("", "mm", "px")
            ):
                raise ValueError(mark)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise UserError("The marks on the image could not be read. Reload the page, and draw them again.") from error
    return marks


def overlap(one: Mark, other: Mark) -> float:
    """Intersection over union."""
    own, others = one.corners, other.corners
    width, height = (min(own[axis + 2], others[axis + 2]) - max(own[axis], others[axis]) for axis in (0, 1))
    shared = max(0, width) * max(0, height) * (one.image == other.image)
    return shared / (one.area + other.area - shared) if shared else 0.0


def same_place(one: Mark, other: Mark) -> bool:
    point, rest = sorted((one, other), key=lambda mark: mark.kind == "box")
    if point.kind == "box" or one.image != other.image:
        return overlap(one, other) >= LEAST_OVERLAP
    if rest.kind == "point":
        return math.dist(*point.points, *rest.points) <= NEAR * math.hypot(*one.size)
    ((x, y),), (left, top, right, bottom) = point.points, rest.corners
    return left <= x <= right and top <= y <= bottom

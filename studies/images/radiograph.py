"""An image as the viewer, `render` and the models get it, whatever file it came from."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

WHITE = 2**16 - 1


@dataclass(frozen=True)
class Spacing:
    """Millimetres between the centres of neighbouring pixels."""

    down: float
    across: float
    at_detector: bool
    """Not corrected for magnification, so the anatomy is somewhat smaller than it measures."""


@dataclass(frozen=True, eq=False)
class Radiograph:
    values: np.ndarray
    """uint16, rows by columns. Higher is brighter, so nothing downstream has a polarity to lose."""
    window: tuple[float, float]
    """The values first shown as black and as white."""
    spacing: Spacing | None = None
    slope: float = 1.0
    intercept: float = 0.0
    """`slope * value + intercept` is in the file's own units, in which readers know its window."""

    def display(self) -> np.ndarray:
        """uint8, as first shown."""
        return np.rint(self.brightness_table() * 255).astype(np.uint8)[self.values]

    def brightness_table(self) -> np.ndarray:
        """For each value that the image may hold, its brightness from 0 to 1 in the first window."""
        black, white = self.window
        return np.clip((np.arange(int(self.values.max()) + 1) - black) / max(white - black, 1e-9), 0, 1)

    def pixel_digest(self) -> str:
        """The same for every lossless copy, whatever its format, header, window or offset."""
        levels = (self.values - self.values.min()).astype("<u2", order="C", copy=False)
        return hashlib.sha256(repr(levels.shape).encode() + levels.tobytes()).hexdigest()

    def inverted(self) -> "Radiograph":
        top, (black, white) = int(self.values.max()), self.window
        return replace(
            self,
            values=top - self.values,
            window=(top - white, top - black),
            slope=-self.slope,
            intercept=self.intercept + self.slope * top,
        )


def from_numbers(numbers: np.ndarray) -> Radiograph:
    """Shown from its lowest number to its highest. Exact for integers that span 16 bits or fewer."""
    low, high = float(numbers.min()), float(numbers.max())
    if not np.isfinite(high - low):
        return from_numbers(np.nan_to_num(numbers, nan=0, posinf=0, neginf=0))
    if numbers.dtype.kind in "iub" and high - low <= WHITE:
        # Wrapping around in 16 bits gives the right difference, without a wider copy.
        return Radiograph(numbers.astype(np.uint16) - np.uint16(int(low) & WHITE), (0, high - low), intercept=low)
    step = (high - low) / WHITE or 1.0
    return Radiograph(np.rint((numbers - low) / step).astype(np.uint16), (0, WHITE), slope=step, intercept=low)


def grey(colours: np.ndarray) -> np.ndarray:
    """ITU-R BT.601 luma, in the same type."""
    return np.rint(colours[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)).astype(colours.dtype)

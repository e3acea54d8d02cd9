"""Known ways to make an image worse, named as `kind:strength`."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from errors import UserError


def _noise(image: np.ndarray, deviation: float, chance: np.random.Generator) -> np.ndarray:
    return image + deviation * chance.standard_normal(image.shape, dtype=np.float32)


def _blur(image: np.ndarray, deviation: float, chance: np.random.Generator) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(image, deviation)


def _jpeg(image: np.ndarray, quality: float, chance: np.random.Generator) -> np.ndarray:
    compressed = io.BytesIO()
    Image.fromarray(np.rint(image * 255).astype(np.uint8)).save(compressed, "JPEG", quality=round(quality))
    return np.asarray(Image.open(compressed), dtype=np.float32) / 255


def _downsample(image: np.ndarray, factor: float, chance: np.random.Generator) -> np.ndarray:
    rows, columns = (max(1, round(side / factor)) for side in image.shape)
    return resized(resized(image, (rows, columns)), image.shape)


def _contrast(image: np.ndarray, kept: float, chance: np.random.Generator) -> np.ndarray:
    return image.mean() + kept * (image - image.mean())


def resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


@dataclass(frozen=True)
class _Kind:
    apply: Callable[[np.ndarray, float, np.random.Generator], np.ndarray]
    lowest: float
    highest: float
    strength: str


KINDS = {
    "noise": _Kind(_noise, 0.001, 1, "its standard deviation, as a share of white"),
    "blur": _Kind(_blur, 0.1, 50, "its standard deviation in pixels"),
    "jpeg": _Kind(_jpeg, 1, 100, "the JPEG quality"),
    "downsample": _Kind(_downsample, 1.1, 32, "the factor"),
    "contrast": _Kind(_contrast, 0.01, 4, "the share of contrast kept"),
}
DEFAULTS = ("noise:0.03", "blur:2", "jpeg:10", "contrast:0.6")


@dataclass(frozen=True)
class Degradation:
    kind: str
    strength: float

    @classmethod
    def parse(cls, name: str) -> "Degradation":
        kind_name, _, number = name.strip().lower().partition(":")
        if (kind := KINDS.get(kind_name)) is None:
            raise UserError(f"{name!r} is no degradation. Write KIND:STRENGTH, with one of {', '.join(KINDS)}.")
        try:
            strength = float(number)
        except ValueError:
            strength = np.nan
        if not kind.lowest <= strength <= kind.highest:
            raise UserError(f"{name!r} needs a strength from {kind.lowest} to {kind.highest}: {kind.strength}.")
        return cls(kind_name, strength)

    def __str__(self) -> str:
        return f"{self.kind}:{self.strength:g}"

    def __call__(self, image: np.ndarray, chance: np.random.Generator) -> np.ndarray:
        return np.clip(KINDS[self.kind].apply(image, self.strength, chance), 0, 1)

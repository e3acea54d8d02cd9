"""Reading what is written in an image, with the models that come inside RapidOCR's package."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image as Pillow

if TYPE_CHECKING:
    from rapidocr import RapidOCR

MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}
SEARCHED_SIDE = 1280
"""Lines are found in a copy of at most this size, and then read at full size."""
OVERVIEW_SIDE = 640
"""A larger image is searched at this size too: at its own, the detector often overlooks a word that stands alone."""
ENLARGED_UP_TO = 384
"""A smaller image is doubled, or its letters would be too small to find."""
SMALLEST_SIDE = 48
"""An image that is no longer than this has no room for a legible word."""


@dataclass(frozen=True)
class TextLine:
    text: str
    confidence: float


def read_lines(pixels: np.ndarray) -> list[TextLine]:
    """Of an 8-bit image. Several threads may call it at once."""
    if (side := max(pixels.shape)) <= SMALLEST_SIDE:
        return []
    if side <= ENLARGED_UP_TO:
        return _read(_scaled(pixels, 2))
    return _read(pixels) + (_read(_scaled(pixels, OVERVIEW_SIDE / side)) if side > OVERVIEW_SIDE else [])


def _scaled(pixels: np.ndarray, factor: float) -> np.ndarray:
    rows, columns = (max(round(side * factor), 1) for side in pixels.shape)
    return np.asarray(Pillow.fromarray(pixels).resize((columns, rows)))


def _read(pixels: np.ndarray) -> list[TextLine]:
    # The library fails on a narrow strip.
    padded = np.pad(pixels, [(0, max(max(pixels.shape) // 8 + 32 - side, 0)) for side in pixels.shape])
    read = _engine()(padded)
    if not (texts := getattr(read, "txts", None)):  # Its type depends on the stage at which it found nothing.
        return []
    return [TextLine(*line) for line in zip(texts, getattr(read, "scores", ()), strict=True)]


@cache
def _engine() -> "RapidOCR":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would otherwise report to its makers.
    import rapidocr

    # Given their paths, it never downloads a model.
    folder = Path(rapidocr.__file__).parent / "models"
    return rapidocr.RapidOCR(
        params={
            **{f"{stage}.model_path": str(folder / name) for stage, name in MODELS.items()},
            "Global.log_level": "critical",
            "Global.max_side_len": 4096,
            "Det.limit_type": "max",
            "Det.limit_side_len": SEARCHED_SIDE,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )

"""Storing versions. All of an image's are kept alike, as 16-bit brightness at the original's size and with no header,
so that neither a measure nor a reader can tell them apart by anything but what they show."""

import hashlib

import numpy as np
from PIL import Image as Pillow

from errors import UserError
from evaluation.quality.measures import SMALLEST_SIDE, measure
from evaluation.quality.models import ORIGINAL, Method, Version
from storage.files import written_whole
from storage.store_lock import storing
from studies.images.decoding import decode
from studies.images.radiograph import WHITE, Radiograph
from studies.models import Image


def brightness(radiograph: Radiograph) -> np.ndarray:
    """From 0 to 1, as first shown."""
    return radiograph.brightness_table().astype(np.float32)[radiograph.values]


def store_version(method: Method, image: Image, processed: np.ndarray, original: np.ndarray) -> None:
    """Also stores the original, which readers may be shown beside it."""
    if min(original.shape) < SMALLEST_SIDE:
        raise UserError(f"The image is too small to measure: it needs {SMALLEST_SIDE} pixels a side.")
    untouched, _ = Method.objects.get_or_create(dataset=method.dataset, name=ORIGINAL)
    _store(untouched, image, original, original)
    _store(method, image, processed, original)


def load_version(version: Version) -> Radiograph:
    stored = decode(version.path)
    return Radiograph(stored.values + np.uint16(stored.intercept), (0, WHITE))


def _store(method: Method, image: Image, processed: np.ndarray, original: np.ndarray) -> None:
    pixels = np.rint(np.clip(processed, 0, 1) * WHITE).astype(np.uint16)
    digest = hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()
    if stored := method.versions.filter(image=image).first():
        if stored.digest != digest and method.name != ORIGINAL:
            raise UserError(f"{method} already has a different version of this image. Use a new method name.")
        return
    version = Version(method=method, image=image, digest=digest, measures=measure(processed.clip(0, 1), original))
    with storing():
        with written_whole(version.path) as partial:
            Pillow.fromarray(pixels).save(partial, "PNG", compress_level=2)
        Version.objects.bulk_create([version], ignore_conflicts=True)

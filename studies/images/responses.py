"""Answers to a browser's request for an image. The view has checked access."""

import gzip
import io
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict

import numpy as np
from django.conf import settings
from django.http import HttpResponse
from django.utils.cache import patch_cache_control
from filelock import FileLock
from PIL import Image

from errors import UserError
from storage.disk_cache import cache_key
from storage.shared_cache import shared_cache
from studies.images.decoding import DECODING_VERSION, Radiograph

ENCODING_VERSION = 1
BROWSER_CACHE_SECONDS = 1800
"""Long enough for a prefetched case to be reached. Responses vary by cookie, so signing out ends it."""
THUMBNAIL_SIDE = 192


def pixels_response(digest: str, load: Callable[[], Radiograph]) -> HttpResponse:
    return _respond(digest, "pixels", load, {"Content-Type": "application/octet-stream", "Content-Encoding": "gzip"})


def thumbnail_response(digest: str, load: Callable[[], Radiograph]) -> HttpResponse:
    return _respond(digest, "jpg", load, {"Content-Type": "image/jpeg"})


def _encoded(digest: str, form: str, load: Callable[[], Radiograph]) -> bytes:
    """One decoding makes every form. Requests that arrive during it, in any process, wait for it."""
    cache, forms = shared_cache(), {"pixels": viewer_pixels, "jpg": thumbnail}
    keys = {name: cache_key(digest, name, DECODING_VERSION, ENCODING_VERSION) for name in forms}
    if (content := cache.get(keys[form])) is not None:
        return content
    with ExitStack() as held:
        with suppress(OSError):  # A full disk must not keep a reader from the image.
            held.enter_context(FileLock(settings.CACHE_FOLDER / "decoding" / keys["pixels"][:3]))
        if (content := cache.get(keys[form])) is not None:
            return content
        image = load()
        made = {name: encode(image) for name, encode in forms.items()}
        with suppress(OSError):
            for name, key in keys.items():
                cache.put(key, made[name])
    return made[form]


def _respond(digest: str, form: str, load: Callable[[], Radiograph], headers: dict[str, str]) -> HttpResponse:
    try:
        content = _encoded(digest, form, load)
    except UserError as error:
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=422)
    response = HttpResponse(content, headers=headers)
    patch_cache_control(response, private=True, max_age=BROWSER_CACHE_SECONDS)
    return response


def viewer_pixels(image: Radiograph) -> bytes:
    """Lossless and gzipped: a line of JSON, then every pixel's low byte, then every high byte.

    Each pixel is sent as its difference from the one before, zigzag-coded so that small differences of either sign have
    a high byte of zero. webapp/viewer/pixels.js undoes this.
    """
    rows, columns = image.values.shape
    header = {
        "rows": rows,
        "columns": columns,
        "window": image.window,
        "slope": image.slope,
        "intercept": image.intercept,
        "spacing": asdict(image.spacing) if image.spacing else None,
    }
    steps = np.diff(image.values.ravel(), prepend=np.uint16(0)).view(np.int16)
    planes = ((steps << 1) ^ (steps >> 15)).astype("<u2").view(np.uint8).reshape(-1, 2).T
    return gzip.compress(json.dumps(header).encode() + b"\n" + planes.tobytes(), compresslevel=2, mtime=0)


def thumbnail(image: Radiograph) -> bytes:
    picture, jpeg = Image.fromarray(image.display()), io.BytesIO()
    picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    picture.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()

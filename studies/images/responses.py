"""Answers to a browser's request for an image. The view has checked access."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from django.conf import settings
from django.http import HttpResponse
from django.utils.cache import patch_cache_control
from filelock import FileLock

from jobs.disk_cache import cache_key
from jobs.errors import UserError
from jobs.shared_cache import shared_cache
from studies.images import encoding
from studies.images.decoding import DECODING_VERSION, Radiograph

FORMS = {"pixels": encoding.viewer_pixels, "jpg": encoding.thumbnail}
ENCODING_VERSION = 1
BROWSER_CACHE_SECONDS = 1800
"""Long enough for a prefetched case to be reached. Responses vary by cookie, so signing out ends it."""


def pixels_response(digest: str, load: Callable[[], Radiograph]) -> HttpResponse:
    return _respond(digest, "pixels", load, {"Content-Type": "application/octet-stream", "Content-Encoding": "gzip"})


def thumbnail_response(digest: str, load: Callable[[], Radiograph]) -> HttpResponse:
    return _respond(digest, "jpg", load, {"Content-Type": "image/jpeg"})


def _encoded(digest: str, form: str, load: Callable[[], Radiograph]) -> bytes:
    """One decoding makes every form. Requests that arrive during it, in any process, wait for it."""
    cache = shared_cache()
    keys = {name: cache_key(digest, name, DECODING_VERSION, ENCODING_VERSION) for name in FORMS}
    if (content := cache.get(keys[form])) is not None:
        return content
    with ExitStack() as held:
        with suppress(OSError):  # A full disk must not keep a reader from the image.
            held.enter_context(FileLock(settings.CACHE_FOLDER / "decoding" / keys["pixels"][:3]))
        if (content := cache.get(keys[form])) is not None:
            return content
        image = load()
        made = {name: encode(image) for name, encode in FORMS.items()}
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

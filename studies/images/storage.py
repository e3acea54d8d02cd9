"""Image files in the file store, each under the digest of its content."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from django.conf import settings

from storage.files import written_whole
from studies.images.models import Image


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def store(content: bytes, ending: str) -> tuple[str, str]:
    """Its digest, and its location in the file store."""
    digest = hashlib.sha256(content).hexdigest()
    location = f"images/{digest[:2]}/{digest}{ending}"
    if not (settings.FILE_STORE / location).exists():
        with written_whole(settings.FILE_STORE / location) as partial:
            partial.write_bytes(content)
    return digest, location


def discard(images: Collection[Image]) -> None:
    """Removes their copies from the file store, but for those that a saved image has."""
    saved = Image.objects.filter(digest__in={image.digest for image in images}).values_list("location", flat=True)
    for location in {image.location for image in images if image.location.startswith("images/")} - set(saved):
        (settings.FILE_STORE / location).unlink(missing_ok=True)

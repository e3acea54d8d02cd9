"""The file store and the cache."""

import shutil
import tempfile
from pathlib import Path

from django.conf import settings

from errors import UserError
from studies.models import Image
from webapp.doctor.outcomes import Caution

GB = 2**30
FEWEST_FREE_GB = 5
IMAGES_LOOKED_FOR = 50


def file_store() -> str:
    found = _try_writing(settings.FILE_STORE)
    images = Image.objects.only("location")
    sample = {*images.order_by("pk")[: IMAGES_LOOKED_FOR // 2], *images.order_by("-pk")[: IMAGES_LOOKED_FOR // 2]}
    if missing := [image for image in sample if not image.path.exists()]:
        raise UserError(
            f"Of the {len(sample)} oldest and newest images, {len(missing)} are not found here. Give every process "
            "the same OVERREAD_FILE_STORE, and mount the folders that were imported in place; else restore a backup."
        )
    _warn_if_nearly_full(settings.FILE_STORE)
    return found


def cache() -> str:
    found = _try_writing(settings.CACHE_FOLDER)
    _warn_if_nearly_full(settings.CACHE_FOLDER)
    return found


def _try_writing(folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(bytes(4096))
    return f"{folder} can be written to, and has {shutil.disk_usage(folder).free / GB:,.0f} GB free."


def _warn_if_nearly_full(folder: Path) -> None:
    if (free := shutil.disk_usage(folder).free / GB) < FEWEST_FREE_GB:
        raise Caution(f"{folder} has only {free:.1f} GB free. Enlarge the disk, or lower OVERREAD_CACHE_GB.")

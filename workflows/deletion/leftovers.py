"""What stays when rows have gone, and does not say whose it was: files that no row names, the cache, free pages."""

import os
from pathlib import Path

from django.conf import settings
from django.db import connection

from errors import UserError
from evaluation.quality.models import Version
from storage.store_lock import nothing_being_stored
from studies.models import Image
from training.models import Run
from training.trainer.folder import PARTS
from workflows.deletion import originals
from workflows.deletion.stored_files import STAGING, remove

STORED_BY_CONTENT = ("images", "versions")


def remove_leftovers(with_uploads: bool = False) -> None:
    """Within `no_other_removal`. `with_uploads` adds all originals that no job or held file needs."""
    with nothing_being_stored():
        remove([*unnamed_files(), *(originals.abandoned() if with_uploads else ())])
    remove(settings.FILE_STORE.glob(f"{STAGING}*"))
    _empty_cache()
    _overwrite_free_space()


def unnamed_files() -> list[Path]:
    """Of deleted rows, of images that were replaced, and of imports that were killed. Datasets share equal files."""
    store = settings.FILE_STORE
    unnamed = {
        f"{folder}/{name}" for top in STORED_BY_CONTENT for folder, _, names in os.walk(store / top) for name in names
    }
    unnamed.difference_update(str(store / one) for one in Image.objects.values_list("location", flat=True).iterator())
    unnamed.difference_update(str(version.path) for version in Version.objects.only("digest").iterator())
    for run in Run.objects.filter(model=None).only("key") if unnamed else ():  # It trains on a replaced image too.
        for part in (part for part in PARTS if run.folder.examples_file(part).exists()):
            unnamed.difference_update(
                str(image.path) for each in run.folder.examples(part) for image in each.input.images.values()
            )
    return list(map(Path, unnamed))


def _empty_cache() -> None:
    """Only what Overread keeps there is touched. Django's `clear` would leave what a killed process half wrote."""
    for entry in [
        *settings.CACHE_FOLDER.glob("[0-9a-f][0-9a-f]/*"),
        *settings.CACHE_FOLDER.glob("figures/*"),
        *settings.CACHE_FOLDER.glob("runs/*/??/*"),
    ]:
        if not entry.is_dir():
            entry.unlink(missing_ok=True)


def _overwrite_free_space() -> None:
    """SQLite leaves deleted rows in its free pages and its log. Postgres reuses such space by itself."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if cursor.fetchone()[0]:
                raise UserError(
                    "The rows have gone, but a long read keeps them in SQLite's log. Run this again when it has ended."
                )

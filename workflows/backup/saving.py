"""Making a backup while the product runs.

Rows are read as of one moment, and files after it. Files are written before the rows that name them and deletions are
locked out meanwhile, so the backup holds every file that its rows name.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import connection
from django.utils import timezone

from errors import UserError
from jobs.inline import ProgressBar
from jobs.models import Result
from storage.batching import batches
from storage.disk_cache import cache_key
from storage.files import PARTIAL, make_folder
from studies.datasets.pseudonyms import pseudonym_key
from workflows.backup import archive, rows, schema
from workflows.deletion.stored_files import no_other_removal


def back_up(path: Path) -> Result:
    if path.exists():
        raise UserError(f"{path} exists already. Name a new file: a backup is never overwritten.")
    if path.resolve().is_relative_to(settings.FILE_STORE):
        raise UserError("That lies inside the file store, which is being backed up. Name a place outside it.")
    # The database is taken as it is, so a backup can come between installing a release and migrating to it.
    if not (migrations := schema.applied_migrations(connection)):
        raise UserError("There is nothing to back up. Check OVERREAD_HOME and DATABASE_URL.")
    tables = schema.tables_after(migrations)
    manifest = archive.Manifest(
        timezone.now().isoformat(timespec="seconds"), str(settings.FILE_STORE), migrations, schema.columns_of(tables)
    )
    with no_other_removal(), _nameless_until_whole(path) as target, archive.writing(target, manifest) as writer:
        writer.add(archive.KEY, [pseudonym_key().encode()])
        with rows.snapshot(connection):
            for label, table in ProgressBar(tables.items(), "Tables"):
                lines = _counted(rows.lines_of(table, connection), manifest.rows, label)
                writer.add(archive.table_member(label), map(b"".join, batches(lines, rows.BATCH)), compress=True)
            named = set(tables["studies.image"]._base_manager.values_list("location", flat=True))
        for name in ProgressBar(stored_files(), "Files"):
            # A checkpoint or an upload may be gone by now.
            with suppress(FileNotFoundError), (settings.FILE_STORE / name).open("rb") as file:
                writer.add(archive.FILES + name, iter(partial(file.read, archive.CHUNK), b""))
    return described(manifest) | {"bytes": path.stat().st_size, "notes": _notes(named, manifest)}


@contextmanager
def _nameless_until_whole(path: Path) -> Iterator[IO[bytes]]:
    """So that a killed process leaves no part of it. Where a file must have a name, the next backup removes it."""
    make_folder(path.parent)
    part = path.with_name(f"{PARTIAL}{cache_key(str(settings.FILE_STORE))[:16]}.zip")
    part.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        try:
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
        except (AttributeError, OSError):  # macOS and NFS
            descriptor = os.open(part, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            if part.exists():
                part.rename(path)
            else:
                os.link(f"/proc/self/fd/{descriptor}", path.name, dst_dir_fd=folder)
        with suppress(OSError):  # Some network file systems cannot flush a folder.
            os.fsync(folder)
    finally:
        os.close(folder)
        part.unlink(missing_ok=True)


def described(manifest: archive.Manifest) -> Result:
    files = sum(name.startswith(archive.FILES) for name in manifest.digests)
    return {"created": manifest.created, "rows": sum(manifest.rows.values()), "files": files}


def stored_files() -> Iterator[str]:
    """Relative to the file store, without what is still being written."""
    for folder, folders, names in os.walk(settings.FILE_STORE, onerror=_unless_gone, followlinks=True):
        folders[:] = sorted(name for name in folders if not _is_passing(name))
        below = Path(folder).relative_to(settings.FILE_STORE)
        for name in sorted(name for name in names if not _is_passing(name)):
            if (path := str(below / name)).isprintable():
                yield path


def _is_passing(name: str) -> bool:
    return name.startswith(".") or name == "lost+found"


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _counted(lines: Iterable[bytes], counts: dict[str, int], label: str) -> Iterator[bytes]:
    counts[label] = 0
    for line in lines:
        counts[label] += 1
        yield line


def _notes(images: set[str], manifest: archive.Manifest) -> list[str]:
    outside = {location for location in images if Path(location).is_absolute()}
    lost = sum(archive.FILES + location not in manifest.digests for location in images - outside)
    remarks = {
        "Images that were imported in place are not in the backup, so back up their folders too": len(outside),
        "Images whose files were missing from the file store (import them again)": lost,
    }
    return [f"{remark}: {count:,}." for remark, count in remarks.items() if count]

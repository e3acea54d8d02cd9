"""Restoring a backup into an empty home. Every byte is checked before a row or a file takes its place."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from accounts.log import Action
from errors import UserError
from jobs.inline import ProgressBar
from jobs.models import Result
from storage.files import written_whole
from studies.datasets.pseudonyms import adopt_pseudonym_key
from training.trainer.folder import PARTS
from workflows.backup import archive, rows, schema
from workflows.backup.saving import described, stored_files
from workflows.deletion.stored_files import STAGING, no_other_removal, remove

UNFINISHED = ".unfinished-restore"
"""While it lies in the file store, files there that the backup has too are a killed restore's."""


def check_backup(path: Path) -> Result:
    with archive.reading(path) as reader:
        _checked_tables(reader)
        for name in ProgressBar(reader.files, "Files"):
            reader.verify(name)
        return described(reader.manifest)


def restore(path: Path) -> Result:
    """Killed at any point, it can be run again."""
    unfinished = settings.FILE_STORE / UNFINISHED
    with archive.reading(path) as reader, no_other_removal():
        tables, entry = _checked_tables(reader), f"Restored the backup of {reader.manifest.created}"
        if not (unfinished.exists() and _is_logged(entry)):
            key = b"".join(reader.chunks(archive.KEY)).decode(errors="replace")
            _require_empty_home(key, own_files=reader.files if unfinished.exists() else ())
            unfinished.touch()
            _load(reader, tables, key, entry)
        call_command("migrate", verbosity=0)
        unfinished.unlink()
        return described(reader.manifest)


def _load(reader: archive.BackupReader, tables: schema.Tables, key: str, entry: str) -> None:
    """The log's entry is saved with the rows, and so tells whether they are in."""
    remove([*settings.FILE_STORE.glob(f"{STAGING}*"), *(settings.FILE_STORE / name for name in stored_files())])
    if shutil.disk_usage(settings.FILE_STORE).free < reader.unpacked_size:
        raise UserError(f"The backup needs {reader.unpacked_size / 1e9:,.1f} GB of free disk. Make room first.")
    with tempfile.TemporaryDirectory(prefix=STAGING, dir=settings.FILE_STORE) as staging:
        _unpack_files(reader, Path(staging))
        with ExitStack() as undo:
            with schema.filling(connection, reader.manifest.migrations):
                _fill(reader, tables)
                tables["accounts.entry"]._base_manager.create(action=Action.CHANGED, what=entry)
                _move_in(Path(staging), undo)
                adopt_pseudonym_key(key)
            undo.pop_all()


def _is_logged(entry: str) -> bool:
    log = schema.tables_after(schema.applied_migrations(connection)).get("accounts.entry")
    return log is not None and log._base_manager.filter(what=entry).exists()


def _checked_tables(reader: archive.BackupReader) -> schema.Tables:
    manifest = reader.manifest
    tables = schema.tables_after(manifest.migrations)
    if not tables or schema.columns_of(tables) != manifest.columns:
        raise UserError("The backup's tables do not fit its migrations. Restore it with the version that made it.")
    for name in (archive.KEY, *map(archive.table_member, tables)):
        reader.verify(name)
    return tables


def _require_empty_home(key: str, own_files: Iterable[str]) -> None:
    if settings.PSEUDONYM_KEY not in ("", key):
        raise UserError("OVERREAD_PSEUDONYM_KEY is not the backup's key. Unset it, or set it to the one in the backup.")
    schema.require_empty(connection)
    if {archive.FILES + name for name in stored_files()}.difference(own_files):
        raise UserError(f"The file store {settings.FILE_STORE} is not empty. Name an empty one.")


def _unpack_files(reader: archive.BackupReader, folder: Path) -> None:
    for name in ProgressBar(reader.files, "Files"):
        path, pieces = folder / name.removeprefix(archive.FILES), reader.chunks(name)
        if any(path.match(f"runs/*/{part}.jsonl") for part in PARTS):
            reader.verify(name)
            pieces = _relocated(reader.lines(name), reader.manifest)
        try:
            with written_whole(path) as partial, partial.open("wb") as file:
                file.writelines(pieces)
        except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            raise archive.damaged(f"{name} is both a file and a folder") from error


def _fill(reader: archive.BackupReader, tables: schema.Tables) -> None:
    def lines(label: str) -> Iterator[bytes]:
        return _relocated(reader.lines(archive.table_member(label)), reader.manifest)

    try:
        if rows.fill(connection, tables, lines) != reader.manifest.rows:
            raise archive.damaged("it has other numbers of rows than its manifest says")
    except rows.RowsRefused as refusal:
        raise archive.damaged(str(refusal)) from refusal


def _relocated(lines: Iterable[bytes], manifest: archive.Manifest) -> Iterator[bytes]:
    """Lines of JSON, with each string that is a path into the old file store pointed into this one."""
    old, new = (json.dumps(f"{store}/")[:-1].encode() for store in (manifest.file_store, settings.FILE_STORE))
    return (line.replace(old, new) for line in lines)


def _move_in(staging: Path, undo: ExitStack) -> None:
    """Entry by entry, since the file store itself may be a mount point."""
    for entry in list(staging.iterdir()):
        if (place := settings.FILE_STORE / entry.name).is_dir():
            shutil.rmtree(place)  # It holds no file of worth: that was checked.
        entry.rename(place)
        undo.callback(place.rename, entry)

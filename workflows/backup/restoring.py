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
from tqdm import tqdm

from jobs.errors import UserError
from jobs.files import written_whole
from jobs.kinds import Result
from studies.datasets.pseudonyms import adopt_pseudonym_key
from training.trainer.folder import PARTS
from workflows.backup import archive, rows, schema
from workflows.backup.saving import described, stored_files
from workflows.deletion.stored_files import no_other_removal

STAGING = ".restoring-"


def check_backup(path: Path) -> Result:
    with archive.reading(path) as reader:
        _checked_tables(reader)
        for name in tqdm(reader.files, "Files", disable=None, leave=False):
            reader.verify(name)
        return described(reader.manifest)


def restore(path: Path) -> Result:
    with archive.reading(path) as reader:
        manifest, tables = reader.manifest, _checked_tables(reader)
        key = b"".join(reader.chunks(archive.KEY)).decode(errors="replace")
        _require_empty_home(key)
        with no_other_removal():
            for abandoned in settings.FILE_STORE.glob(f"{STAGING}*"):
                shutil.rmtree(abandoned)
            if shutil.disk_usage(settings.FILE_STORE).free < reader.unpacked_size:
                raise UserError(f"The backup needs {reader.unpacked_size / 1e9:,.1f} GB of free disk. Make room first.")
            with tempfile.TemporaryDirectory(prefix=STAGING, dir=settings.FILE_STORE) as staging:
                _unpack_files(reader, Path(staging))
                with ExitStack() as undo:
                    with schema.filling(connection, manifest.migrations):
                        _fill(reader, tables)
                        _move_in(Path(staging), undo)
                        adopt_pseudonym_key(key)
                    undo.pop_all()
    call_command("migrate", verbosity=0)
    return described(manifest)


def _checked_tables(reader: archive.Reader) -> schema.Tables:
    manifest = reader.manifest
    tables = schema.tables_after(manifest.migrations)
    if not tables or schema.columns_of(tables) != manifest.columns:
        raise UserError("The backup's tables do not fit its migrations. Restore it with the version that made it.")
    for name in (archive.KEY, *map(archive.table_member, tables)):
        reader.verify(name)
    return tables


def _require_empty_home(key: str) -> None:
    if settings.PSEUDONYM_KEY not in ("", key):
        raise UserError("OVERREAD_PSEUDONYM_KEY is not the backup's key. Unset it, or set it to the one in the backup.")
    schema.require_empty(connection)
    if any(stored_files()):
        raise UserError(f"The file store {settings.FILE_STORE} is not empty. Name an empty one.")


def _unpack_files(reader: archive.Reader, folder: Path) -> None:
    for name in tqdm(reader.files, "Files", disable=None, leave=False):
        path, pieces = folder / name.removeprefix(archive.FILES), reader.chunks(name)
        if any(path.match(f"runs/*/{part}.jsonl") for part in PARTS):
            reader.verify(name)
            pieces = _relocated(reader.lines(name), reader.manifest)
        try:
            with written_whole(path) as partial, partial.open("wb") as file:
                file.writelines(pieces)
        except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            raise archive.damaged(f"{name} is both a file and a folder") from error


def _fill(reader: archive.Reader, tables: schema.Tables) -> None:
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

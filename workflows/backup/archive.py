"""The backup's file: a zip whose manifest lists every member with its SHA-256. Nothing unlisted is ever read."""

import hashlib
import json
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO

from errors import UserError
from storage.files import MAX_UNPACKING_RATIO

FORMAT = 1
MANIFEST, KEY, TABLES, FILES = "manifest.json", "pseudonym_key", "tables/", "files/"
CHUNK = 2**20


@dataclass
class Manifest:
    created: str
    file_store: str
    """Where the files lay. Paths that begin so are pointed at the new place."""
    migrations: list[str]
    """Those that were applied, as `app.name`. They say what the tables look like."""
    columns: dict[str, list[str]]
    rows: dict[str, int] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)


def table_member(label: str) -> str:
    return f"{TABLES}{label}.jsonl"


def damaged(how: str) -> UserError:
    return UserError(f"The backup is damaged: {how}. Nothing was restored. Copy it again, or use another.")


class BackupWriter:
    def __init__(self, archive: zipfile.ZipFile, manifest: Manifest) -> None:
        self._archive, self.manifest = archive, manifest

    def add(self, name: str, pieces: Iterable[bytes], compress: bool = False) -> None:
        member, digest = zipfile.ZipInfo(name), hashlib.sha256()
        member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        with self._archive.open(member, "w", force_zip64=True) as file:
            for piece in pieces:
                file.write(piece)
                digest.update(piece)
        self.manifest.digests[name] = digest.hexdigest()


@contextmanager
def writing(file: IO[bytes], manifest: Manifest) -> Iterator[BackupWriter]:
    with zipfile.ZipFile(file, "w") as archive:
        yield BackupWriter(archive, manifest)
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, **asdict(manifest)}), zipfile.ZIP_DEFLATED)


class BackupReader:
    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive = archive
        members = archive.infolist()
        self.unpacked_size = sum(member.file_size for member in members)
        if self.unpacked_size > MAX_UNPACKING_RATIO * size:
            raise damaged(f"it unpacks to more than {MAX_UNPACKING_RATIO} times its size")
        self.manifest = self._manifest()
        if strange := next((member for member in members if not _is_plain(member)), None):
            raise damaged(f"{strange.filename[:80]!r} is a link, or leads outside its folder")
        names, listed = archive.namelist(), {MANIFEST, *self.manifest.digests}
        needed = {KEY, *map(table_member, self.manifest.columns)}
        if len(names) != len(listed) or set(names) != listed or not needed <= listed:
            raise damaged("its members are not the ones that its manifest lists")
        self.files = [name for name in names if name.startswith(FILES)]

    def chunks(self, name: str) -> Iterator[bytes]:
        """Raises after the last one, if they were not what was written."""
        digest = hashlib.sha256()
        with _unpacking(name), self._archive.open(name) as file:
            while chunk := file.read(CHUNK):
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != self.manifest.digests[name]:
            raise damaged(f"{name} does not match its checksum")

    def verify(self, name: str) -> None:
        for _ in self.chunks(name):
            pass

    def lines(self, name: str) -> Iterator[bytes]:
        """Of a member that has been verified."""
        with self._archive.open(name) as file:
            yield from file

    def _manifest(self) -> Manifest:
        if MANIFEST not in self._archive.NameToInfo:
            raise UserError("That file is no backup of Overread. Make one with `backup`.")
        with _unpacking(MANIFEST):
            stored = json.loads(self._archive.read(MANIFEST))
        if isinstance(stored, dict) and isinstance(version := stored.pop("format", None), int) and version > FORMAT:
            raise UserError("A later release of Overread made this backup. Upgrade, then restore.")
        try:
            manifest = Manifest(**stored)
            texts = [manifest.created, *manifest.migrations, *manifest.digests.values()]
            texts += [column for columns in manifest.columns.values() for column in columns]
            is_sound = all(isinstance(text, str) for text in texts) and manifest.rows.keys() == manifest.columns.keys()
            is_sound &= all(isinstance(count, int) for count in manifest.rows.values())
            if is_sound and Path(manifest.file_store).is_absolute():
                return manifest
        except (TypeError, AttributeError):
            pass
        raise damaged("its manifest is incomplete")


@contextmanager
def reading(path: Path) -> Iterator[BackupReader]:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged("it is cut short, or is no zip file") from error
    with archive:
        yield BackupReader(archive, path.stat().st_size)


def _is_plain(member: zipfile.ZipInfo) -> bool:
    parts = member.filename.split("/")
    is_file = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
    is_simply_packed = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return is_file and is_simply_packed and not {"", ".", ".."} & set(parts)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise damaged(f"{name} cannot be unpacked") from error

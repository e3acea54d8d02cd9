"""Unpacking zip and tar archives within limits. Messages name no member: a member's name may be a patient's."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Self

from errors import UserError, known_cause
from storage.files import MAX_UNPACKING_RATIO
from studies.images.limits import MAX_BYTES
from studies.importing.records import Skipped
from studies.importing.tree import TABLE_ENDINGS, storable

ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
LONGEST_TAR_HEADER = 2**20
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, NotImplementedError)


@dataclass(frozen=True)
class ArchiveMember:
    name: str
    size: int
    stamp: int
    """Becomes its file's time, by which a second import knows it."""
    objection: str
    open: Callable[[], IO[bytes] | None]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_ENDINGS) and path.is_file()


def archives_in(source: Path) -> list[Path]:
    """The source itself, or the content of a folder that holds nothing else."""
    if not source.is_dir():
        return [source] if is_archive(source) else []
    archives = []
    with os.scandir(source) as entries:
        for entry in entries:
            if is_archive(Path(entry)):
                archives.append(Path(entry))
            elif not entry.name.startswith("."):
                return []
    return sorted(archives)


def unpack(
    archive: Path, folder: Path, on_member: Callable[[int], None] = lambda count: None, most: int | None = None
) -> Iterator[Skipped]:
    """Makes only regular files and folders, never a link. Yields the members that it leaves out."""
    for count, member in enumerate(islice(members_of(archive), most), 1):
        too_large = "It is past the limit of 512 MB." if member.size > MAX_BYTES else ""
        if reason := member.objection or too_large or _write(member, folder / member.name):
            yield Skipped(storable(member.name), reason)
        on_member(count)


def members_of(archive: Path) -> Iterator[ArchiveMember]:
    try:
        yield from _zip_members(archive) if archive.suffix.lower() == ".zip" else _tar_members(archive)
    except DAMAGE as error:
        raise UserError("The archive is damaged, cut short or unreadable. Copy or pack it again.") from error


def _write(member: ArchiveMember, target: Path) -> str:
    if os.path.lexists(target):
        return "The archive holds two files of this name."
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with member.open() or io.BytesIO() as content, target.open("wb") as file:
            shutil.copyfileobj(content, file, 2**16)
        os.utime(target, (member.stamp, member.stamp))
    except DAMAGE as error:
        if known_cause(error):
            raise
        if os.path.lexists(target):
            target.unlink()
        return "It is damaged in the archive, or its name cannot be a file's."
    return ""


def _zip_members(archive: Path) -> Iterator[ArchiveMember]:
    with zipfile.ZipFile(archive) as package:
        entries = [(_checked_name(entry.filename), entry) for entry in package.infolist()]
        _check_ratio(sum(entry.file_size for _, entry in entries), archive)
        if any(entry.flag_bits & 1 for _, entry in entries):
            raise UserError("The archive is encrypted. Unpack it with its password, and import the folder.")
        # Tables first, so that a preview has them.
        for name, entry in sorted(entries, key=lambda pair: not pair[0].lower().endswith(TABLE_ENDINGS)):
            if not entry.is_dir() and not entry.filename.endswith("\\"):
                yield ArchiveMember(
                    name, entry.file_size, entry.CRC // 2, _zip_objection(entry), _opener(package, entry)
                )


def _opener(package: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Callable[[], IO[bytes]]:
    return lambda: package.open(entry)


def _zip_objection(entry: zipfile.ZipInfo) -> str:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "A link inside an archive is not followed."
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python stops these two at the declared size, but inflates a piece of bzip2 or LZMA whole.
        return "It is not compressed with Deflate. Unpack the archive yourself, and import the folder."
    return ""


class _Rationed(io.RawIOBase):
    """Gives tarfile no more than it is allowed, since it reads a header of any stated length into memory."""

    def __init__(self, stream: io.BufferedIOBase, archive: Path) -> None:
        self.stream, self.archive, self.position, self.allowed = stream, archive, 0, LONGEST_TAR_HEADER

    def read(self, size: int = -1) -> bytes:
        content = self.stream.read(size)
        self.position += len(content)
        if self.position > self.allowed:
            _check_ratio(self.position, self.archive)
            raise tarfile.ReadError("A header is too long.")
        return content


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the archive's end. Only a block of zeros is."""

    @classmethod
    def fromtarfile(cls, package: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(package)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(error) from error


def _tar_members(archive: Path) -> Iterator[ArchiveMember]:
    with _decompressed(archive) as stream:
        rationed, unpacked = _Rationed(stream, archive), 0
        with tarfile.open(fileobj=rationed, mode="r|", tarinfo=_WholeHeader) as package:
            while entry := package.next():
                package.members.clear()  # type: ignore[attr-defined]
                name = _checked_name(entry.name)
                if entry.issym() or entry.islnk():
                    _checked_name(os.path.normpath(PurePosixPath(name).parent / entry.linkname))
                unpacked += entry.size
                _check_ratio(unpacked, archive)
                _check_ratio(entry.offset_data, archive)
                rationed.allowed = entry.offset_data + entry.size + LONGEST_TAR_HEADER
                if not entry.isdir():
                    objection = "" if entry.isreg() else "A link or device inside an archive is not unpacked."
                    stamp = min(max(int(entry.mtime), 0), 2**32)
                    yield ArchiveMember(name, entry.size, stamp, objection, lambda: package.extractfile(entry))
        rationed.allowed = MAX_UNPACKING_RATIO * archive.stat().st_size
        while rationed.read(2**16):  # A compressed stream's checksum comes last.
            pass


def _decompressed(archive: Path) -> io.BufferedIOBase:
    with archive.open("rb") as file:
        start = file.read(6)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(archive)
    if start.startswith(b"BZh"):
        return bz2.open(archive)
    return lzma.open(archive) if start == b"\xfd7zXZ\0" else archive.open("rb")


def _checked_name(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or PureWindowsPath(name).drive:
        raise UserError("The archive would unpack outside its folder, so it is refused. Pack it with relative paths.")
    return str(path)


def _check_ratio(unpacked: int, archive: Path) -> None:
    if unpacked > MAX_UNPACKING_RATIO * archive.stat().st_size:
        raise UserError(
            f"The archive unpacks to more than {MAX_UNPACKING_RATIO} times its size, so it is refused. "
            "If you trust it, unpack it yourself and import the folder."
        )

"""Writing files so that no reader ever finds half of one, whenever the process or the machine stops."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from errors import UserError

PARTIAL = ".partial-"
MAX_UNPACKING_RATIO = 200
"""An archive that unpacks to more than this many times its size is refused."""


def require_vacant(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError("The destination exists already. Name a new or empty folder.")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make the folder {folder} ({error.strerror}). Name another.") from error


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A temporary path to write a file or a new folder to. It gets its real name only once it is all on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, replaced = _partial_beside(path), _partial_beside(path)
    try:
        yield partial
        for file in filter(Path.is_file, _with_contents(partial)):
            _flush(file)
        if partial.is_dir() and path.is_dir():
            path.rename(replaced)  # Deleted under its own name, it would be half there for a while.
        partial.replace(path)
        with suppress(OSError):  # Some network file systems cannot flush a folder.
            _flush(path.parent)
    finally:
        _remove(partial)
        _remove(replaced)


def remove_abandoned_partials(folder: Path, untouched_seconds: float) -> None:
    """Those of processes that were killed while they wrote."""
    for partial in list(folder.rglob(f"{PARTIAL}*")):
        with suppress(FileNotFoundError):
            # A copy keeps its original's modification time, but not its change time.
            if time.time() - max(part.lstat().st_ctime for part in _with_contents(partial)) >= untouched_seconds:
                _remove(partial)


def _partial_beside(path: Path) -> Path:
    return path.with_name(f"{PARTIAL}{uuid.uuid4().hex}{path.suffix}")


def _with_contents(path: Path) -> list[Path]:
    return [*path.rglob("*"), path] if path.is_dir() else [path]


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)

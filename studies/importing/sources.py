"""From the path that a person gave to a tree of files, and the folders that uploads and unpacked archives wait in."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from errors import UserError
from jobs.models import Job
from jobs.running import RunningJob
from storage.store_lock import storing
from studies.importing.archives import archives_in, unpack
from studies.importing.layouts import LAYOUTS
from studies.importing.models import FileOutcome, Import
from studies.importing.records import Skipped
from studies.importing.tree import Tree, is_within, storable

FILES_PREVIEWED = 5000
MEMBERS_PREVIEWED = 60
TABLE_AT_FAULT = re.compile(r"^.*?\.(csv|tsv|txt|xlsx)(\.gz)?", re.IGNORECASE)
OUTSIDE_ROOTS = "That lies outside the folders that may be imported. The operator names them in OVERREAD_IMPORT_ROOTS."


def incoming_folder() -> Path:
    """Holds originals, identifiers and all, for no longer than an import needs them."""
    return settings.FILE_STORE / "incoming"


def allowed_roots(source: Path, confined: bool) -> Sequence[Path] | None:
    """Where the files of an import from the admin may lie. An upload reaches nothing but its own files."""
    if not confined:
        return None
    return [upload] if (upload := own_incoming_folder(source)) else settings.IMPORT_ROOTS


def own_incoming_folder(source: Path) -> Path | None:
    if source.is_relative_to(incoming_folder()) and source != incoming_folder():
        return incoming_folder() / source.relative_to(incoming_folder()).parts[0]
    return None


def unpacked_folder(job: Job, source: str) -> Path:
    """The same each time that a person imports this source into this dataset."""
    name = f"{job.dataset_name}\0{source}\0{job.created_by_id}"
    return incoming_folder() / f"unpacked-{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:32]}"


def checked_source(path: Path | str) -> Path:
    source = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's raises for an unknown user.)
    if not os.path.exists(source):  # noqa: PTH110 (Path's raises for a name that is too long.)
        raise UserError(f"There is no file or folder {path}. Check the path.")
    if not os.access(source, os.R_OK | (os.X_OK if source.is_dir() else 0)):
        raise UserError(f"Cannot read {path}. Check its permissions.")
    if not (source.is_dir() or source.is_file()):
        raise UserError(f"{path} is neither a file nor a folder. Name a folder, an archive or a manifest.")
    return source


def source_under_roots(path: str) -> Path:
    """A relative path starts at the first root. Whether anything exists outside the roots is not given away."""
    source = Path(os.path.realpath(settings.IMPORT_ROOTS[0] / path))
    if not is_within(source, settings.IMPORT_ROOTS) or source.is_relative_to(incoming_folder()):
        raise UserError(OUTSIDE_ROOTS)
    return source


def remove_upload(source: Path) -> None:
    if upload := own_incoming_folder(source):
        shutil.rmtree(upload, ignore_errors=True)


def remove_unless_held(folder: Path) -> None:
    """A folder of originals stays for as long as a file in it waits for a decision."""
    if folder.exists() and not Import.objects.filter(folder=folder, files__outcome=FileOutcome.HELD).exists():
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def opened_source(job: RunningJob, source: Path, confined: bool) -> Iterator[tuple[Tree, list[Skipped]]]:
    """The source's files, and the members of its archives that were left out."""
    if not source.exists():
        raise UserError("The files are no longer there, or this worker cannot see them. Import them again.")
    unpacked = unpacked_folder(job.row, storable(str(source)))
    roots, not_unpacked = allowed_roots(source, confined), []
    try:
        if archives := _allowed_archives(source, roots):
            not_unpacked = _unpack_all(job, archives, unpacked)
        tree = _tree_of(unpacked, [unpacked]) if archives else _tree_of(source, roots)
        yield tree.scan(on_file=lambda count: job.progress("Listing files", count)), not_unpacked
    except UserError as error:
        # The dataset's researchers all see a job's error, and the table reader's name the file.
        raise UserError(TABLE_AT_FAULT.sub("The table", str(error), count=1)) from None
    finally:
        remove_unless_held(unpacked)


def _unpack_all(job: RunningJob, archives: list[Path], folder: Path) -> list[Skipped]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, mode=0o700)
    skipped = []
    for archive in archives:
        top = archive.name if len(archives) > 1 else ""
        left_out = unpack(archive, folder / top, lambda count: job.progress("Unpacking", count))
        skipped += [replace(one, path=str(Path(top, one.path))) for one in left_out]
    return skipped


@contextmanager
def sample_of(source: Path, confined: bool) -> Iterator[Tree]:
    """Enough of a source to tell its layout by, quickly."""
    roots = allowed_roots(source, confined)
    if not (archives := _allowed_archives(source, roots)):
        yield _tree_of(source, roots).scan(FILES_PREVIEWED)
        return
    incoming_folder().mkdir(parents=True, exist_ok=True)
    with storing(), tempfile.TemporaryDirectory(dir=incoming_folder()) as folder:
        for archive in archives:
            for _ in unpack(archive, Path(folder, archive.name), most=MEMBERS_PREVIEWED):
                pass
        tree = Tree(Path(folder), [Path(folder)]).scan()
        tree.complete = tree.count < MEMBERS_PREVIEWED
        yield tree


def _allowed_archives(source: Path, roots: Sequence[Path] | None) -> list[Path]:
    archives = archives_in(source)
    if not all(is_within(path, roots) for path in (source, *archives)):
        raise UserError(OUTSIDE_ROOTS)
    return archives


def _tree_of(source: Path, roots: Sequence[Path] | None) -> Tree:
    """A public collection's table stands for its folder."""
    if source.is_file() and is_within(source.parent, roots):
        alone = Tree(source, roots).scan()
        if alone.tables and any(
            LAYOUTS[name].fits(alone) for name in ("openi", "nih", "mimic", "chexpert-plus", "chexpert")
        ):
            return Tree(source.parent, roots)
    return Tree(source, roots)

"""The folders in which uploads, unpacked archives and pulls wait, identifiers and all, and who still needs each."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet

from jobs.models import ACTIVE, Job
from studies.importing.models import FileOutcome, Import, SourceFile
from studies.importing.sources import unpacked_folder

PLACES = ("incoming", "label-uploads", "demo")
SECONDS_KEPT = 7 * 24 * 3600


def all_folders() -> set[Path]:
    return {folder for place in PLACES for folder in (settings.FILE_STORE / place).glob("*")}


def sources_of(job: Job) -> list[str]:
    """The paths that it was given to read. `import_labels` has another kind of `source`."""
    given = [job.arguments.get("source"), *job.arguments.get("files", ())]
    return [path for path in given if isinstance(path, str) and Path(path).is_absolute()]


def of_jobs(jobs: Iterable[Job]) -> set[Path]:
    paths, ids = [], set()
    for job in jobs:
        ids.add(str(job.pk))
        for source in sources_of(job):
            paths += [Path(source), unpacked_folder(job, source)]
    pulls = {folder for folder in settings.FILE_STORE.glob("incoming/pull-*") if folder.name.split("-")[2] in ids}
    return pulls | _folders_around([*paths, *(settings.FILE_STORE / "demo" / pk for pk in ids)])


def of_imports(imports: Iterable[Import]) -> set[Path]:
    return _folders_around(Path(path) for run in imports for path in (run.source, run.folder))


def with_held_files() -> QuerySet[Import]:
    return Import.objects.filter(Exists(SourceFile.objects.filter(run=OuterRef("pk"), outcome=FileOutcome.HELD)))


def needed() -> set[Path]:
    return of_jobs(Job.objects.filter(state__in=ACTIVE)) | of_imports(with_held_files())


def abandoned() -> set[Path]:
    """Of imports that failed, were killed or were never launched. Listed first, since a job comes before its folder."""
    return all_folders() - needed()


def has_waited_too_long(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - folder.stat().st_mtime > SECONDS_KEPT
    return False


def _folders_around(paths: Iterable[Path]) -> set[Path]:
    return {folder for path in paths for folder in (path, *path.parents)} & all_folders()

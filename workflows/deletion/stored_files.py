"""The files that go with deleted rows."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from evaluation.quality.models import Version
from inference.models import ReportModel
from jobs.batching import batches
from jobs.errors import UserError
from studies.importing.sources import own_incoming_folder
from studies.models import Dataset, Image
from studies.pacs.pulling import pull_folders
from training.runs.models import Run
from workflows.deletion.dependents import IDS_PER_QUERY, Dependents
from workflows.experiment.models import Experiment

STAGING = ".restoring-"


@contextmanager
def no_other_removal() -> Iterator[None]:
    """Backups, deletions and erasures take turns, so that no backup names a file that it lacks."""
    settings.FILE_STORE.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(settings.FILE_STORE / ".removal.lock", timeout=1):
            yield
    except Timeout:
        raise UserError("A backup, a deletion or an erasure is running. Try again when it has ended.") from None


def files_of(going: Dependents) -> list[Path]:
    """Those that no remaining row names: equal content is stored once, whichever datasets have it."""
    adapters = (settings.FILE_STORE / adapter for adapter in going.values(ReportModel, "adapter") if adapter)
    runs = (run.folder.path for part in going.parts(Run) for run in part.only("key"))
    experiments = (experiment.folder.path for part in going.parts(Experiment) for experiment in part.only("key"))
    return [*_unshared(going, Image), *_unshared(going, Version), *adapters, *runs, *experiments]


def folders_of(going: Dependents) -> list[Path]:
    adapters = (settings.FILE_STORE / adapter for adapter in going.values(ReportModel, "adapter") if adapter)
    runs = (run.folder.path for part in going.parts(Run) for run in part.only("key"))
    experiments = (experiment.folder.path for part in going.parts(Experiment) for experiment in part.only("key"))
    return [*adapters, *runs, *experiments]


def originals_of(dataset: Dataset) -> list[Path]:
    """Uploads, unpacked archives and pulls that still wait for a decision."""
    places = (Path(place) for run in dataset.imports.all() for place in (run.source, run.folder))
    return [*filter(None, map(own_incoming_folder, places)), *pull_folders(dataset)]


def remove(paths: Iterable[Path]) -> None:
    """Nothing outside the file store: an image that was imported in place is its owner's."""
    for path in paths:
        if path.is_relative_to(settings.FILE_STORE) and path != settings.FILE_STORE and ".." not in path.parts:
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)


def empty_cache() -> None:
    """Its keys do not tell whose image an entry came from. Only what Overread keeps there is touched."""
    for entry in list(settings.CACHE_FOLDER.glob("[0-9a-f][0-9a-f]/*")):
        if not entry.is_dir():
            entry.unlink(missing_ok=True)


def _unshared(going: Dependents, model: type[Image] | type[Version]) -> set[Path]:
    ids, unwanted, kept = going.ids(model), set[Path](), set[Path]()
    for digests in batches(going.values(model, "digest"), IDS_PER_QUERY):
        for row in model.objects.filter(digest__in=digests):
            (unwanted if row.pk in ids else kept).add(row.path)
    return unwanted - kept

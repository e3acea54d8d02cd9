"""The files that go with deleted rows."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from errors import UserError
from inference.detectors.models import Detector
from inference.models import ReportModel
from training.runs.models import Run
from workflows.deletion.dependents import Dependents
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


def folders_of(going: Dependents) -> list[Path]:
    owners = (model for part in going.parts(ReportModel) for model in part if not model.is_guided)
    adapters = (model.adapter_folder for model in owners if model.adapter_folder)
    detectors = (settings.FILE_STORE / weights for weights in going.values(Detector, "weights"))
    runs = (run.folder.path for part in going.parts(Run) for run in part.only("key"))
    experiments = (experiment.folder.path for part in going.parts(Experiment) for experiment in part.only("key"))
    return [*adapters, *detectors, *runs, *experiments]


def remove(paths: Iterable[Path]) -> None:
    """Nothing outside the file store: an image that was imported in place is its owner's."""
    for path in paths:
        if path.is_relative_to(settings.FILE_STORE) and path != settings.FILE_STORE and ".." not in path.parts:
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

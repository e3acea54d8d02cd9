"""A run's metrics for the tracker that OVERREAD_TRACKER names. It gets numbers alone, and no sampled draft."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from errors import UserError
from training.trainer.folder import RunConfig

TRACKERS = ("tensorboard", "mlflow")


@contextmanager
def tracked(recipe: RunConfig, folder: Path, is_first_process: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    name = os.environ.get("OVERREAD_TRACKER", "")
    if name and name not in set(TRACKERS) & set(map(str, get_available_trackers())):
        raise UserError(f"OVERREAD_TRACKER is {name!r}. Name {' or '.join(TRACKERS)}, and install it for the worker.")
    if not (name and is_first_process):
        yield lambda record: None
        return
    logs = os.environ.get("OVERREAD_TRACKER_FOLDER") or str(folder / "tracker")
    tracker = LOGGER_TYPE_TO_CLASS[name](f"{recipe.method}-{recipe.run}", logging_dir=logs)
    tracker.start()
    tracker.store_init_configuration(vars(recipe.settings))
    try:
        yield lambda record: tracker.log(
            {key: value for key, value in record.items() if isinstance(value, float)}, step=record["step"]
        )
    finally:
        tracker.finish()

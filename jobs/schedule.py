"""Routines: small functions that the scheduler calls at intervals. They live in a module named `job_kinds`."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path

from django.db.models import Q
from django.utils import timezone

from errors import one_line
from jobs.discovery import import_from_every_app
from jobs.models import Routine
from jobs.processes import repeating

logger = logging.getLogger(__name__)

Action = Callable[[], object]
SECONDS_BETWEEN_LOOKS = 1

_routines: dict[str, tuple[timedelta, Action]] = {}


def every(seconds: float) -> Callable[[Action], Action]:
    """Makes a function a routine. Routines take turns in one thread, so it leaves all slow work to a job."""

    def register(action: Action) -> Action:
        _routines[f"{action.__module__}.{action.__name__}"] = (timedelta(seconds=seconds), action)
        return action

    return register


def scheduler(alive_file: Path | None = None) -> AbstractContextManager[None]:
    """Calls the routines while the block runs."""
    import_from_every_app("job_kinds")
    Routine.objects.exclude(name__in=_routines).delete()

    def look() -> None:
        run_due_routines()
        if alive_file:
            alive_file.touch()

    return repeating(SECONDS_BETWEEN_LOOKS, look)


def run_due_routines() -> None:
    """The database remembers each turn, so a restart or a second scheduler repeats none."""
    routines = {routine.name: routine for routine in Routine.objects.all()}
    for name, (interval, action) in _routines.items():
        routine = routines.get(name) or Routine.objects.get_or_create(name=name)[0]
        now = timezone.now()
        if routine.last_run and routine.last_run > now - interval:
            continue
        row = Routine.objects.filter(name=name)
        if not row.filter(Q(last_run=None) | Q(last_run__lte=now - interval)).update(last_run=now):
            continue
        if (error := _failure_of(action)) != routine.error:
            row.update(error=error)


def _failure_of(action: Action) -> str:
    try:
        action()
    except Exception as error:
        logger.exception("The routine %s failed.", action.__name__)
        return one_line(error)
    return ""

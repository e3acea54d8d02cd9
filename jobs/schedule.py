"""Celery beat, which calls routines at their intervals."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from celery.beat import EmbeddedService, ScheduleEntry, Scheduler
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import Q

from errors import one_line
from jobs.celery import app
from jobs.models import Routine

logger = logging.getLogger(__name__)

Intervals = Mapping[Callable[[], object], float]
"""Each routine, and the seconds between its turns."""
NEVER = datetime(2000, 1, 1, tzinfo=UTC)


class Beat(Scheduler):
    """Calls a routine itself, since every worker may be busy or dead. So a routine leaves all slow work to a job."""

    producer = None  # It sends no message, and so does not wait for the broker.

    def __init__(self, intervals: Intervals, alive_file: Path | None = None, **options: Any) -> None:
        self.intervals, self.alive_file = intervals, alive_file
        super().__init__(**options)

    def setup_schedule(self) -> None:
        for routine, seconds in self.intervals.items():
            row, _ = Routine.objects.get_or_create(name=routine.__name__)
            self.add(name=row.name, task=routine, schedule=seconds, last_run_at=row.last_run or NEVER)
        Routine.objects.exclude(name__in=self.schedule).delete()

    def apply_entry(self, entry: ScheduleEntry, producer: None = None) -> None:
        """The database has each turn, for `doctor`, and so that a restart or a second scheduler repeats none."""
        row, now = Routine.objects.filter(name=entry.name), self.schedule[entry.name].last_run_at
        try:
            if row.filter(Q(last_run=None) | Q(last_run__lte=now - entry.schedule.run_every)).update(last_run=now):
                error = _failure_of(entry.task)
                row.exclude(error=error).update(error=error)
            if self.alive_file:
                self.alive_file.touch()
        except (DatabaseError, OSError) as error:
            logger.warning("The turn of %s was not recorded: %s", entry.name, error)
            connection.close()


def _failure_of(routine: Callable[[], object]) -> str:
    try:
        routine()
    except Exception as error:
        logger.exception("The routine %s failed.", routine.__name__)
        return one_line(error)
    return ""


@contextmanager
def scheduler(intervals: Intervals, alive_file: Path | None = None) -> Iterator[None]:
    """Runs beat in a thread while the block runs."""
    beat = EmbeddedService(app, thread=True, scheduler_cls=partial(Beat, intervals, alive_file))
    beat.service.scheduler = beat.service.get_scheduler()  # Here, where a failure ends the command.
    beat.start()
    try:
        yield
    finally:
        beat.stop()

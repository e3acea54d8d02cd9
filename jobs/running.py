"""What a job's function is handed."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from datetime import timedelta
from typing import Any, Self, TypeVar, cast

from django.db import transaction
from django.utils import timezone

from errors import UserError
from jobs import lifecycle
from jobs.models import Job, Plan, Result, State
from storage.outages import with_retries

T = TypeVar("T")
SECONDS_BETWEEN_WRITES = 0.5


class ClaimLost(BaseException):
    """The job was cancelled or given to another worker. No `except Exception` may swallow that."""


class StagesPending(BaseException):
    """The job gives up its worker until its stages have ended."""


class StageCancelled(BaseException):
    """The job is then cancelled too, and has not failed."""


class Kept:
    """What a process holds from one job to the next: one thing of each kind, such as the active model."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[object, Any, ExitStack]] = {}

    def get(self, kind: str, key: object, load: Callable[[], AbstractContextManager[T]]) -> T:
        if kind not in self._held or self._held[kind][0] != key:
            self.drop(kind)  # First, since two may not fit into memory.
            stack = ExitStack()
            self._held[kind] = key, stack.enter_context(load()), stack
        return cast(T, self._held[kind][1])

    def drop(self, kind: str) -> None:
        if held := self._held.pop(kind, None):
            held[2].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for kind in list(self._held):
            self.drop(kind)


class RunningJob:
    def __init__(self, row: Job, kept: Kept | None = None) -> None:
        self.row, self.kept = row, kept
        self._activity: str | None = None
        self._activity_start = (0.0, 0)
        self._written = 0.0

    def progress(self, activity: str, done: int = 0, total: int = 0) -> None:
        """Cheap enough to call for every item. It is also where a cancelled job stops."""
        now = time.monotonic()
        if activity != self._activity:
            self._activity, self._activity_start = activity, (now, done)
        elif now - self._written < SECONDS_BETWEEN_WRITES and done != total:
            return
        self._written = now
        since, done_before = self._activity_start
        expected_end = None
        if total >= done > done_before:
            expected_end = timezone.now() + timedelta(seconds=(now - since) / (done - done_before) * (total - done))
        self._update(activity=activity, done=done, total=total, expected_end=expected_end)

    def track(self, activity: str, items: Iterable[T], total: int) -> Iterator[T]:
        self.progress(activity, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            self.progress(activity, done, total)

    def log(self, text: str) -> None:
        with_retries(lambda: self.row.log.create(text=text.replace("\0", "")))

    def note(self, text: str) -> None:
        """Something that whoever reads the result must know, such as a default that stood in for an estimate."""
        if not any(text == note or text.endswith(f": {note}") for note in self.row.notes):
            self.row.notes.append(text)
            self._update(notes=self.row.notes)

    def link(self, url: str) -> None:
        """The page on which the work can be watched while it runs."""
        self._update(result={"url": url})

    def stage(self, plan: Plan) -> Result:
        return self.stages([plan])[0]

    def stages(self, plans: Sequence[Plan]) -> list[Result]:
        """The results of these jobs, which run side by side. Their notes become this job's too.

        Nothing waits here. While a stage is unfinished this job ends, and the last stage to finish queues it again.
        Its function then runs from the top and finds each finished stage by its key.
        """
        with transaction.atomic():
            self._update(activity=", ".join(plan.title for plan in plans), done=0, total=0)
            stages = [self._find_or_create(plan) for plan in plans]
        if any(stage.is_active for stage in stages):
            raise StagesPending
        if failed := [stage for stage in stages if stage.state == State.FAILED]:
            raise UserError(failed[0].error)
        if any(stage.state == State.CANCELLED for stage in stages):
            raise StageCancelled
        for stage in stages:
            for note in stage.notes:
                self.note(note)
        return [stage.result for stage in stages]

    def _find_or_create(self, plan: Plan) -> Job:
        inherited = {name: getattr(self.row, name) for name in ("dataset_name", "created_by", "inline")}
        stage, created = self.row.stages.get_or_create(stage_key=plan.stage_key, defaults=plan.as_row() | inherited)
        if created:
            lifecycle.announce(stage)
        return stage

    def _update(self, **fields: object) -> None:
        if not with_retries(lambda: lifecycle.held(self.row).update(**fields)):
            raise ClaimLost

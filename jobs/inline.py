"""Running a job and its stages in the process of the command that asked for it."""

import sys
import time
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from tqdm import tqdm

from errors import UserError
from jobs import lifecycle
from jobs.kinds import execute
from jobs.models import ACTIVE, Job, Plan, Result, State
from jobs.processes import repeating
from jobs.recovery import is_abandoned
from jobs.running import RunningJob

SECONDS_BETWEEN_LINES = 30


class ProgressBar(tqdm):
    """On a terminal a bar. Anywhere else, such as in a log, a line now and then."""

    def __init__(self, iterable: Iterable[Any] | None = None, desc: str = "") -> None:
        self.is_plain, self.printed = not sys.stderr.isatty(), time.monotonic()
        super().__init__(iterable, desc, leave=False, file=sys.stderr, dynamic_ncols=True, miniters=0)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if not self.is_plain:
            return bool(super().display(msg, pos))
        if msg is None and time.monotonic() - self.printed >= SECONDS_BETWEEN_LINES:
            self.printed = time.monotonic()
            print(self.desc + (f": {self.n:,} of {self.total:,}" if self.total else ""), file=sys.stderr, flush=True)
        return False


class JobInCommand(RunningJob):
    def __init__(self, row: Job) -> None:
        super().__init__(row)
        self.bar = ProgressBar(desc=row.title)

    def progress(self, activity: str, done: int = 0, total: int = 0) -> None:
        if activity != self._activity:
            self.bar.set_description_str(f"{self.row.title}: {activity}", refresh=False)
            self.bar.total = total or None
            self.bar.reset()
        self.bar.update(done - self.bar.n)
        super().progress(activity, done, total)


def run_inline(plan: Plan, *, dataset_name: str = "", repeat: bool = True) -> Result:
    """Runs the plan to its end. The same plan left unfinished by an earlier command goes on where it stopped."""
    job = lifecycle.same_job(plan)
    if job is None or (repeat and job.state == State.DONE):
        job = lifecycle.create_job(plan, dataset_name=dataset_name, inline=True)
    elif job.state != State.DONE:
        _take_over(job)
    try:
        while waiting := Job.objects.filter(pk__in=job.family(), state=State.QUEUED).order_by("pk").first():
            if claimed := lifecycle.claim(waiting.pk):
                _run_with_heartbeat(claimed)
    except KeyboardInterrupt:
        lifecycle.cancel(job)
        raise UserError("Interrupted. Run the same command again to go on where it stopped.") from None
    job.refresh_from_db()
    if job.state != State.DONE:
        raise UserError(job.error or f"Job {job.pk} is {job.state}: it was changed from the admin.")
    return {**job.result, "job": job.pk, "notes": job.notes}


def _run_with_heartbeat(job: Job) -> None:
    running = JobInCommand(job)
    with (
        running.bar,
        repeating(settings.JOB_LAPSE_SECONDS / 8, lambda: lifecycle.held(job).update(heartbeat=timezone.now())),
    ):
        execute(running)


@transaction.atomic
def _take_over(job: Job) -> None:
    active = Job.objects.filter(pk__in=job.family(), state__in=ACTIVE)
    if any(not is_abandoned(member) for member in active.filter(state=State.RUNNING)):
        raise UserError(f"The same work is already running as job {job.pk}. Wait for it, or cancel it on its page.")
    lifecycle.cancel(job)
    lifecycle.retry(job, inline=True)

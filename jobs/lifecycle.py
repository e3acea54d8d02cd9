"""Every change of a job's state. Each is a conditional UPDATE, so the database settles races."""

import logging
import os
import socket
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from kombu.exceptions import OperationalError as BrokerError

from accounts.models import User
from jobs.celery import RUN_JOB, app
from jobs.models import ACTIVE, STOPPED, Job, Plan, Queue, Result, State, Worker

logger = logging.getLogger(__name__)

job_ended = Signal()
"""Sent once it is committed that its argument `job` is done or has failed."""


def process_name(pid: int) -> str:
    """How jobs and workers name a process of this machine."""
    return f"{socket.gethostname()}:{pid}"


def create_job(plan: Plan, *, dataset_name: str = "", user: User | None = None, inline: bool = False) -> Job:
    """Records the job and, unless its command runs it inline, hands it to the workers."""
    job = Job.objects.create(**plan.as_row(), dataset_name=dataset_name, created_by=user, inline=inline)
    announce(job)
    return job


def same_job(plan: Plan, **conditions: Any) -> Job | None:
    """The latest job that somebody launched for this work, unless what it made has been deleted."""
    jobs = Job.objects.filter(kind=plan.kind, parent=None, orphaned=False, **conditions)
    return next(filter(plan.is_done_by, jobs.defer("result", "notes")), None)


@transaction.atomic
def take_up_or_create(plan: Plan, *, dataset_name: str = "", user: User | None = None) -> Job:
    """For work that is pointless to do twice: the job that did or does it, retried if it stopped."""
    one_at_a_time(user)
    if job := same_job(plan):
        retry(job)
        return job
    return create_job(plan, dataset_name=dataset_name, user=user)


@transaction.atomic
def create_unless_active(plan: Plan, *, dataset_name: str = "", user: User | None = None) -> Job:
    """The unfinished job with this plan, else a new one: neither clicks nor recurring work may pile up."""
    one_at_a_time(user)
    return same_job(plan, state__in=ACTIVE) or create_job(plan, dataset_name=dataset_name, user=user)


def one_at_a_time(user: User | None) -> None:
    """Makes a second click wait until the first one's transaction has ended."""
    if user:
        User.objects.select_for_update(no_key=True).get(pk=user.pk)


def orphan(jobs: QuerySet[Job]) -> None:
    """What they made or need has been deleted, so neither they nor the jobs above them are taken up again."""
    while found := list(jobs.values_list("pk", flat=True)):
        Job.objects.filter(pk__in=found).update(orphaned=True)
        jobs = Job.objects.filter(stages__in=found)


def announce(job: Job) -> None:
    # A signed report had better wait behind an import than for ever.
    queue = Queue.CPU if job.queue == Queue.EXCHANGE and not Worker.objects.serving(job.queue) else job.queue

    def send() -> None:
        try:
            app.send_task(RUN_JOB, args=[job.pk], queue=queue)
        except BrokerError as error:
            logger.warning("Job %s stays queued until the broker is back: %s", job.pk, error)

    if not job.inline:
        transaction.on_commit(send)


def claim(job_id: int) -> Job | None:
    """The job, now running, or None: the broker delivers at least once, and another process may have it."""
    now = timezone.now()
    with transaction.atomic():
        claimed = Job.objects.filter(pk=job_id, state=State.QUEUED).update(
            state=State.RUNNING, attempt=F("attempt") + 1, process=process_name(os.getpid()), heartbeat=now
        )
        if not claimed:
            return None
        Job.objects.filter(pk=job_id, started=None).update(started=now)
        return Job.objects.get(pk=job_id)


def held(job: Job) -> QuerySet[Job]:
    """The job's row while this claim on it stands: empty once it is cancelled or given to another worker."""
    return Job.objects.filter(pk=job.pk, state=State.RUNNING, attempt=job.attempt)


def succeed(job: Job, result: Result) -> None:
    _end(job, State.DONE, result=result)


def fail(job: Job, reason: str) -> None:
    _end(job, State.FAILED, error=reason)


@transaction.atomic
def _end(job: Job, state: State, **fields: Any) -> None:
    _lock_family(job)
    if held(job).update(state=state, finished=timezone.now(), expected_end=None, **fields):
        transaction.on_commit(lambda: job_ended.send(Job, job=job), robust=True)
        if job.parent_id:
            _wake_if_stages_ended(job.parent_id)


@transaction.atomic
def wait_for_stages(job: Job) -> None:
    _lock_family(job)
    if held(job).update(state=State.WAITING, expected_end=None):
        _wake_if_stages_ended(job.pk)


def _lock_family(job: Job) -> None:
    """Stages that end together take turns, so that the last sees all the others ended. One lock cannot deadlock."""
    Job.objects.select_for_update(no_key=True).get(pk=job.root().pk)


def _wake_if_stages_ended(job_id: int) -> None:
    job = Job.objects.get(pk=job_id)
    if job.state == State.WAITING and not job.stages.filter(state__in=ACTIVE).exists():
        requeue(Job.objects.filter(pk=job_id))


@transaction.atomic
def requeue(jobs: QuerySet[Job], **fields: Any) -> int:
    """How many of them this call queued. Another process may have been quicker."""
    queued = 0
    for job in jobs:
        if jobs.filter(pk=job.pk).update(state=State.QUEUED, heartbeat=timezone.now(), expected_end=None, **fields):
            announce(job)
            queued += 1
    return queued


@transaction.atomic
def cancel(job: Job) -> None:
    _lock_family(job)
    Job.objects.filter(pk__in=job.family(), state__in=ACTIVE).update(state=State.CANCELLED, finished=timezone.now())
    if job.parent_id:
        _wake_if_stages_ended(job.parent_id)


@transaction.atomic
def retry(job: Job, *, inline: bool = False) -> None:
    """Takes up a failed or cancelled job, with the stages below it and the jobs that it is a stage of."""
    _lock_family(job)
    if not Job.objects.get(pk=job.pk).can_retry:
        return
    while job.parent and job.parent.can_retry:
        job = job.parent
    stopped = Job.objects.filter(pk__in=job.family(), state__in=STOPPED)
    stopped.update(inline=inline, error="", deaths=0, finished=None)
    requeue(stopped)

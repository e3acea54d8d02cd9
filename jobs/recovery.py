"""Finding work whose process or message was lost."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import F
from django.utils import timezone

from jobs import lifecycle
from jobs.models import Job, State, Worker, lapsed_before

MOST_DEATHS = 3
LOCK_NOT_AVAILABLE = "55P03"


def is_abandoned(job: Job) -> bool:
    """Whether the process that claimed this job is gone. On its own host that shows before the heartbeat lapses."""
    host, _, pid = job.process.rpartition(":")
    return job.heartbeat < lapsed_before() or (host == socket.gethostname() and not _is_alive(int(pid)))


def _is_alive(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def recover_from_death(job: Job, how: str) -> None:
    if job.deaths + 1 >= MOST_DEATHS:
        lifecycle.fail(job, f"Stopped after {MOST_DEATHS} tries: {how}. If memory ran out, use a smaller batch.")
    elif lifecycle.requeue(lifecycle.held(job), deaths=F("deaths") + 1):
        job.log.create(text=f"Starting again: {how}.")


def release_worker(process: str) -> None:
    """For a worker that was stopped on purpose: its job is not to blame."""
    lifecycle.requeue(Job.objects.filter(state=State.RUNNING, process=process))
    Worker.objects.filter(process=process).delete()


def connection_name(process: str) -> str:
    """How Postgres lists the connections of a worker and its jobs. It keeps 63 characters."""
    return f"overread {process[-50:]}"


def _dismiss_silent_workers() -> None:
    """A worker that is frozen or cut off may hold locks, for which its replacement would wait for ever."""
    silent = Worker.objects.filter(heartbeat__lt=lapsed_before())
    if connection.vendor == "postgresql" and (names := [connection_name(worker.process) for worker in silent]):
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE application_name = ANY(%s) AND xact_start < now() - make_interval(secs => %s)",
                [names, settings.JOB_LAPSE_SECONDS / 2],
            )
    silent.delete()


def recover_lost_work() -> None:
    _dismiss_silent_workers()
    for job in filter(is_abandoned, Job.objects.filter(state=State.RUNNING)):
        with _unless_locked():
            _recover(job)

    # A broker that restarted empty has forgotten these. Telling it twice is harmless.
    for job in Job.objects.filter(state=State.QUEUED, inline=False, heartbeat__lt=lapsed_before()):
        with _unless_locked():
            if Job.objects.filter(pk=job.pk, heartbeat=job.heartbeat).update(heartbeat=timezone.now()):
                lifecycle.announce(job)


def _recover(job: Job) -> None:
    if not lifecycle.held(job).filter(heartbeat=job.heartbeat).select_for_update(no_key=True).first():
        return  # It has ended or spoken meanwhile.
    if job.inline:
        # Without its command nothing would run the jobs above it, so the workers record that they ended too.
        Job.objects.filter(pk__in=job.root().family()).update(inline=False)
        lifecycle.fail(job, "The command that ran this job was stopped. Run it again, or retry, to go on.")
    else:
        recover_from_death(job, "its worker stopped")


@contextmanager
def _unless_locked() -> Iterator[None]:
    """A transaction that is left for the next turn rather than wait: the lock may be a frozen worker's."""
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute("SET LOCAL lock_timeout = '1s'")
            yield
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", None) != LOCK_NOT_AVAILABLE:
            raise

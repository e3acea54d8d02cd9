"""A Celery worker that runs each job in a child process, and keeps its heartbeat meanwhile."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from celery.signals import worker_shutting_down
from django.conf import settings
from django.db import connection
from django.utils import timezone

from jobs import lifecycle
from jobs.broker import prepare_broker
from jobs.celery import RUN_JOB, app
from jobs.models import Job, State, Worker
from jobs.processes import repeating, start_module
from jobs.recovery import connection_name, recover_from_death, recover_lost_work
from storage.outages import with_retries

BEATS_PER_LAPSE = 8
LEASE_SHARE_OF_LAPSE = 0.75
"""A heartbeat can be an eighth of the lapse old when a process freezes, so its job is safe for the other seven."""


def work(queues: Sequence[str], gpus: Sequence[str], alive_file: Path | None = None) -> None:
    """Takes jobs from these queues, one at a time, until it is told to stop."""
    process, stopping = lifecycle.process_name(os.getpid()), threading.Event()
    os.environ["PGAPPNAME"] = connection_name(process)
    connection.close()
    worker_shutting_down.connect(lambda **details: stopping.set(), weak=False)

    @app.task(name=RUN_JOB)
    def run_job(job_id: int) -> None:
        if job := with_retries(lambda: lifecycle.claim(job_id)):
            supervise(job, gpus, stopping)

    def report() -> None:
        presence = {"queues": list(queues), "gpus": list(gpus), "heartbeat": timezone.now()}
        Worker.objects.update_or_create(process=process, defaults=presence)
        if alive_file:
            alive_file.touch()

    prepare_broker()
    report()
    recover_lost_work()
    interval = settings.JOB_LAPSE_SECONDS / BEATS_PER_LAPSE
    try:
        with repeating(interval, report), repeating(interval, recover_lost_work):
            # The default pool forks, which hangs with torch and breaks CUDA.
            options = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
            app.worker_main(["--quiet", "worker", f"--queues={','.join(queues)}", *options])
    finally:
        Worker.objects.filter(process=process).delete()


def supervise(job: Job, gpus: Sequence[str], stopping: threading.Event) -> None:
    if gpus and job.gpus > len(gpus):
        lifecycle.fail(job, f"This job asks for {job.gpus} GPUs and its worker owns {len(gpus)}. Ask for fewer.")
        return
    status = _run_child(job, gpus[: job.gpus], stopping)
    if stopping.is_set():
        with_retries(lambda: lifecycle.requeue(lifecycle.held(job)))  # Stopped on purpose: the job is not to blame.
    elif with_retries(lifecycle.held(job).exists):
        with_retries(lambda: recover_from_death(job, f"its process {_how_it_ended(status)}"))


def _run_child(job: Job, gpus: Sequence[str], stopping: threading.Event) -> int:
    child = start_module(
        "jobs.child",
        job.pk,
        job.attempt,
        settings.JOB_LAPSE_SECONDS * LEASE_SHARE_OF_LAPSE,
        variables={"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {},
        stdin=subprocess.PIPE,
        start_new_session=True,
    )

    def beat() -> None:
        lifecycle.held(job).update(heartbeat=timezone.now())

    def renew_or_end() -> None:
        """Apart from the heartbeat, since a read never waits for another's lock."""
        assert child.stdin
        # A child that has ended its job itself lives on: it may still be telling the broker of the next stage.
        claim = Job.objects.filter(pk=job.pk, attempt=job.attempt).exclude(state=State.CANCELLED)
        with suppress(ProcessLookupError, BrokenPipeError):
            if not stopping.is_set() and claim.exists():
                os.write(child.stdin.fileno(), b".")
            else:
                os.killpg(child.pid, signal.SIGKILL)

    with child, repeating(settings.JOB_LAPSE_SECONDS / BEATS_PER_LAPSE, beat), repeating(1, renew_or_end):
        return child.wait()


def _how_it_ended(status: int) -> str:
    if status == -signal.SIGALRM:
        return "was out of touch with its worker or the database for too long"
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"

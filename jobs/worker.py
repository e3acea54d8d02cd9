"""A Celery worker that runs each job in a child process, and keeps its heartbeat meanwhile."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

from jobs import lifecycle
from jobs.celery import RUN_JOB, app
from jobs.models import Job, State, Worker
from jobs.pulse import repeating
from jobs.recovery import recover_from_death, recover_lost_work


def work(queues: Sequence[str], gpus: Sequence[str]) -> None:
    """Takes jobs from these queues, one at a time, until it is told to stop."""
    process = lifecycle.this_process()

    @app.task(name=RUN_JOB)
    def run_job(job_id: int) -> None:
        close_old_connections()
        if job := lifecycle.claim(job_id):
            supervise(job, gpus)

    def report() -> None:
        presence = {"queues": list(queues), "gpus": list(gpus), "heartbeat": timezone.now()}
        Worker.objects.update_or_create(process=process, defaults=presence)
        recover_lost_work()

    report()
    try:
        with repeating(settings.JOB_LAPSE_SECONDS / 8, report):
            # The default pool forks, which hangs with torch and breaks CUDA.
            options = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
            app.worker_main(["--quiet", "worker", f"--queues={','.join(queues)}", *options])
    finally:
        Worker.objects.filter(process=process).delete()


def supervise(job: Job, gpus: Sequence[str]) -> None:
    if gpus and job.gpus > len(gpus):
        lifecycle.fail(job, f"This job asks for {job.gpus} GPUs and its worker owns {len(gpus)}. Ask for fewer.")
        return
    environment = os.environ | ({"CUDA_VISIBLE_DEVICES": ",".join(gpus[: job.gpus])} if gpus else {})
    command = [sys.executable, "-m", "jobs.child", str(job.pk), str(job.attempt)]

    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True) as child:

        def beat() -> None:
            lifecycle.held(job).update(heartbeat=timezone.now())
            # A child that has ended its job itself lives on: it may still be telling the broker of the next stage.
            if not Job.objects.filter(pk=job.pk, attempt=job.attempt).exclude(state=State.CANCELLED).exists():
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)

        with repeating(1, beat):
            status = child.wait()

    if lifecycle.held(job).exists():
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        recover_from_death(job, f"its process {how}")

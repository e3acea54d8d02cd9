"""A Celery worker that claims jobs, and says that it is alive."""

import os
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from celery.signals import worker_shutting_down
from django.conf import settings
from django.db import close_old_connections, connection
from django.utils import timezone
from kombu.transport.sqlalchemy import Transport

from jobs import lifecycle
from jobs.broker import prepare_broker
from jobs.celery import RUN_JOB, app
from jobs.models import Queue, Worker
from jobs.processes import repeating, start_module
from jobs.recovery import connection_name, recover_lost_work
from jobs.supervision import BEATS_PER_LAPSE, Supervisor
from storage.outages import with_retries


def work(queues: Sequence[str], gpus: Sequence[str], alive_file: Path | None = None) -> None:
    """Takes jobs from these queues, one at a time, until it is told to stop."""
    process, stopping = lifecycle.process_name(os.getpid()), threading.Event()
    os.environ["PGAPPNAME"] = connection_name(process)
    connection.close()
    supervisor, gpu_fault = (
        Supervisor(gpus, stopping),
        _fault_of(gpus) if {Queue.GPU, Queue.DRAFTS} & set(queues) else "",
    )
    worker_shutting_down.connect(lambda **details: stopping.set(), weak=False)

    @app.task(name=RUN_JOB)
    def run_job(job_id: int) -> None:
        close_old_connections()
        if job := with_retries(lambda: lifecycle.claim(job_id)):
            supervisor.supervise(job)

    def report() -> None:
        presence = {"queues": list(queues), "gpus": list(gpus), "gpu_fault": gpu_fault, "heartbeat": timezone.now()}
        Worker.objects.update_or_create(process=process, defaults=presence)
        if alive_file:
            alive_file.touch()

    Transport.polling_interval = 0.1  # The embedded broker's, which takes no such option. A draft waits for it.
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
        supervisor.close()
        Worker.objects.filter(process=process).delete()


def _fault_of(gpus: Sequence[str]) -> str:
    """Why torch cannot use these cards, for `doctor`. Asked in another process, which takes CUDA's memory with it."""
    if not gpus:
        return ""
    asked = start_module("jobs.cards", variables={"CUDA_VISIBLE_DEVICES": ",".join(gpus)}, stdout=subprocess.PIPE)
    return asked.communicate()[0].decode().strip()

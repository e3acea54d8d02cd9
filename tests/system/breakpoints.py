"""Holding a real job at a chosen point of its progress, so that a fault strikes there on any machine."""

import json
import os
import time
import uuid
from contextlib import suppress

import psutil
from django.apps import AppConfig
from django.conf import settings

from tests import servers


class Breakpoint:
    """The first job to have done this much of the activity waits there, until `release`."""

    def __init__(self, activity, done):
        name = uuid.uuid4().hex
        self.waiting = settings.OVERREAD_HOME / f"{name}.waiting"
        (settings.OVERREAD_HOME / name).write_text(json.dumps([activity, done]))
        (settings.OVERREAD_HOME / name).rename(settings.OVERREAD_HOME / f"{name}.breakpoint")

    def reached(self):
        """The process that waits."""
        pid = servers.wait_until(lambda: self.waiting.exists() and self.waiting.read_text())
        return psutil.Process(int(pid))

    def release(self):
        self.waiting.unlink()


class Breakpoints(AppConfig):
    name = "tests.system"

    def ready(self):
        from jobs.running import RunningJob

        report = RunningJob.progress

        def progress(job, activity, done=0, total=0):
            report(job, activity, done, total)
            for file in settings.OVERREAD_HOME.glob("*.breakpoint"):
                with suppress(FileNotFoundError):
                    wanted, least = json.loads(file.read_text())
                    if activity == wanted and done >= least:
                        file.unlink()
                        wait_while_it_exists(file.with_suffix(".waiting"))

        RunningJob.progress = progress


def wait_while_it_exists(file):
    file.write_text(str(os.getpid()))
    while file.exists():
        time.sleep(0.05)

"""Kinds of job for testing the machinery."""

import os
import signal
import time
from contextlib import nullcontext
from pathlib import Path

from django.db import transaction

from errors import UserError
from jobs.kinds import job_kind
from jobs.models import Queue
from studies.models import Dataset

calls = []
broken = set()


@job_kind("test_square", told_apart_by=("number",))
def square(job, number):
    calls.append(number)
    if number in broken:
        raise UserError(f"{number} is broken. Mend it.")
    job.note(f"Squared {number}.")
    return {"square": number**2}


@job_kind("test_sum_of_squares")
def sum_of_squares(job, numbers):
    squares = job.stages([square.plan(f"Square {number}", number=number) for number in numbers])
    return job.stage(square.plan("Square the sum", number=sum(result["square"] for result in squares)))


@job_kind("test_divide")
def divide(job, by):
    return {"quotient": 1 / by}


@job_kind("test_wait")
def wait_for_file(job, path):
    job.log(f"pid {os.getpid()}")
    while not Path(path).exists():
        time.sleep(0.05)
    return {"summary": "The file came."}


@job_kind("test_crash")
def crash(job):
    os.kill(os.getpid(), signal.SIGKILL)


@job_kind("test_kill_worker")
def kill_worker(job):
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(60)


@job_kind("test_mark")
@transaction.atomic
def add_a_mark(job, dataset_id):
    dataset = Dataset.objects.select_for_update().get(pk=dataset_id)
    job.progress("Holding the lock")
    dataset.description += "x"
    dataset.save()
    return {}


@job_kind("test_card", Queue.GPU)
def hold_a_card(job, path):
    job.note(os.environ["CUDA_VISIBLE_DEVICES"])
    return wait_for_file.function(job, path)


@job_kind("test_draft", Queue.DRAFTS)
def load_once(job):
    loaded = job.kept.get("model", 1, lambda: nullcontext(job.row.pk))
    return {"loaded_by": loaded, "card": os.environ["CUDA_VISIBLE_DEVICES"]}

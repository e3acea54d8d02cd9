"""Following a job that runs in another process."""

import psutil

from jobs.models import Job
from tests import servers


def ended(job, seconds=300):
    return servers.wait_until(Job.objects.filter(pk=job.pk).exclude(finished=None).first, seconds)


def child_of(job, attempt=1):
    """The process of a job that logs its id."""
    line = servers.wait_until(lambda: job.log.filter(text__startswith="pid").order_by("pk")[attempt - 1 :].first())
    return psutil.Process(int(line.text.split()[1]))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

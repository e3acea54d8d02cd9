"""The process in which a worker runs one job, so that its memory, and a crash, go with it."""

import os
import signal
import sys
import threading

import django


def live_on_lease(seconds: float) -> None:
    """The worker sends a byte each time that it has seen its claim stand. Without them this process must not go on.

    The alarm has no handler, so the kernel ends a process that was frozen past its lease before it runs another
    instruction. It cannot write over the work of the one that replaced it.
    """
    signal.setitimer(signal.ITIMER_REAL, seconds)
    while os.read(sys.stdin.fileno(), 4096):
        signal.setitimer(signal.ITIMER_REAL, seconds)
    os.killpg(0, signal.SIGKILL)  # The worker's end of the pipe has closed: it is dead.


def main(job_id: str, attempt: str, lease_seconds: str) -> None:
    threading.Thread(target=live_on_lease, args=[float(lease_seconds)], daemon=True).start()
    django.setup()
    from jobs.kinds import execute
    from jobs.models import Job
    from jobs.running import RunningJob
    from storage.outages import with_retries

    if job := with_retries(Job.objects.filter(pk=job_id, attempt=int(attempt)).first):
        execute(RunningJob(job))


if __name__ == "__main__":
    main(*sys.argv[1:])

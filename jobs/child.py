"""The process in which a worker runs jobs, so that their memory, and a crash, go with it.

The worker sends a line for each job, and an empty one each time that it has seen the job's claim stand.
"""

import os
import signal
import sys
import threading
from queue import SimpleQueue

import django


class Lease:
    """While a job runs, this process must not go on without word from its worker.

    The alarm has no handler, so the kernel ends a process that was frozen past its lease before it runs another
    instruction. It cannot write over the work of the one that replaced it.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds, self.claims = seconds, SimpleQueue[tuple[int, int]]()
        self._is_held, self._lock = False, threading.Lock()

    def listen(self) -> None:
        for line in os.fdopen(os.dup(sys.stdin.fileno()), "rb"):
            with self._lock:
                if claim := line.split():
                    self._is_held = True
                    self.claims.put((int(claim[0]), int(claim[1])))
                signal.setitimer(signal.ITIMER_REAL, self.seconds * self._is_held)
        os.killpg(0, signal.SIGKILL)  # The worker's end of the pipe has closed: it is dead.

    def give_up(self) -> None:
        with self._lock:
            self._is_held = False
            signal.setitimer(signal.ITIMER_REAL, 0)


def main(lease_seconds: str, ended_pipe: str = "") -> None:
    """With a pipe on which to say that a job has ended, it stays for the next, and keeps its models loaded."""
    threading.Thread(target=(lease := Lease(float(lease_seconds))).listen, daemon=True).start()
    django.setup()
    from django.db import close_old_connections

    from jobs.kinds import execute
    from jobs.models import Job
    from jobs.running import Kept, RunningJob
    from storage.outages import with_retries

    with Kept() as kept:
        while True:
            job_id, attempt = lease.claims.get()
            close_old_connections()
            if job := with_retries(Job.objects.filter(pk=job_id, attempt=attempt).first):
                execute(RunningJob(job, kept if ended_pipe else None))
            if not ended_pipe:
                return
            lease.give_up()
            os.write(int(ended_pipe), b".")


if __name__ == "__main__":
    main(*sys.argv[1:])

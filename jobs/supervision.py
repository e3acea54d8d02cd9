"""Running a claimed job in a child process, on the cards leased for it, and keeping its heartbeat meanwhile."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.utils import timezone

from jobs import lifecycle
from jobs.cards import Leases
from jobs.models import Job, Queue, State
from jobs.processes import repeating, start_module
from jobs.recovery import recover_from_death
from storage.outages import with_retries

BEATS_PER_LAPSE = 8
LEASE_SHARE_OF_LAPSE = 0.75
"""A heartbeat can be an eighth of the lapse old when a process freezes, so its job is safe for the other seven."""


class Child:
    """With `cards` of None it sees what its worker sees."""

    def __init__(self, cards: Sequence[str] | None, stays: bool) -> None:
        self.ended, written = os.pipe()
        self.stays, self.process = (
            stays,
            start_module(
                "jobs.child",
                settings.JOB_LAPSE_SECONDS * LEASE_SHARE_OF_LAPSE,
                *[written] * stays,
                variables={} if cards is None else {"CUDA_VISIBLE_DEVICES": ",".join(cards)},
                stdin=subprocess.PIPE,
                pass_fds=[written] * stays,
                start_new_session=True,
            ),
        )
        os.close(written)

    def run(self, job: Job, stopping: threading.Event) -> int | None:
        """Its exit status, or None if it has done the job and stays."""

        def renew_or_end() -> None:
            """Apart from the heartbeat, since a read never waits for another's lock."""
            # A child that has ended its job itself lives on: it may still be telling the broker of the next stage.
            claim = Job.objects.filter(pk=job.pk, attempt=job.attempt).exclude(state=State.CANCELLED)
            if not stopping.is_set() and claim.exists():
                self._send("")
            else:
                self._kill()

        self._send(f"{job.pk} {job.attempt}")
        with repeating(1, renew_or_end):
            return None if self.stays and os.read(self.ended, 1) else self.process.wait()

    def close(self) -> None:
        if self.process.poll() is None:
            self._kill()
        with self.process:
            os.close(self.ended)

    def _send(self, line: str) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), f"{line}\n".encode())

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


class Supervisor:
    """The child that drafts stays from turn to turn, until other work needs this worker."""

    def __init__(self, gpus: Sequence[str], stopping: threading.Event) -> None:
        self.gpus, self.stopping = gpus, stopping
        self._child: Child | None = None

    def supervise(self, job: Job) -> None:
        if self.gpus and job.gpus > len(self.gpus):
            lifecycle.fail(
                job, f"This job asks for {job.gpus} GPUs and its worker owns {len(self.gpus)}. Ask for fewer."
            )
            return
        if self._child and (job.queue != Queue.DRAFTS or self._child.process.poll() is not None):
            self.close()
        status = None
        with (
            repeating(settings.JOB_LAPSE_SECONDS / BEATS_PER_LAPSE, lambda: self._beat(job)),
            Leases(settings.OVERREAD_HOME / "cards", self.gpus) as leases,
        ):
            cards = self._cards_for(job, leases) if self.gpus else None
            if cards or job.queue != Queue.GPU or not self.gpus:
                self._child = self._child or Child(cards, stays=job.queue == Queue.DRAFTS)
                if (status := self._child.run(job, self.stopping)) is not None:
                    self.close()
        if self.stopping.is_set():
            with_retries(lambda: lifecycle.requeue(lifecycle.held(job)))  # Stopped on purpose: the job is not to blame.
        elif with_retries(lifecycle.held(job).exists):
            with_retries(lambda: recover_from_death(job, f"its process {_how_it_ended(status or 0)}"))

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None

    def _cards_for(self, job: Job, leases: Leases) -> list[str]:
        """A job of the queue `gpu` waits for its cards, and gets none only if it is stopped meanwhile."""
        if job.queue != Queue.GPU:
            return leases.to_share() if job.queue == Queue.DRAFTS else []
        while not (cards := leases.take(job.gpus)):
            waiting = with_retries(lambda: lifecycle.held(job).update(activity="Waiting for a free card", total=0))
            if not waiting or self.stopping.wait(1):
                break
        return cards

    def _beat(self, job: Job) -> None:
        lifecycle.held(job).update(heartbeat=timezone.now())


def _how_it_ended(status: int) -> str:
    if status == -signal.SIGALRM:
        return "was out of touch with its worker or the database for too long"
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"

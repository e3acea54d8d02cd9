"""A file is stored before the row that names it. Whoever removes files that no row names must wait for such rows."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.conf import settings

from errors import UserError

SECONDS_WAITED = 120


@contextmanager
def storing() -> Iterator[None]:
    """From writing files until their rows are saved. Any number of processes may do so at once, but none nests it."""
    with _opened("storing") as lock:
        with _opened("turnstile") as turnstile:  # Or an import would pass a waiting removal with each new batch.
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield


@contextmanager
def nothing_being_stored() -> Iterator[None]:
    deadline = time.monotonic() + SECONDS_WAITED
    with _opened("turnstile") as turnstile, _opened("storing") as lock:
        for file in (turnstile, lock):
            while not _locks(file):
                if time.monotonic() > deadline:
                    raise UserError("An import or an upload is slow to store its files. Try again when it has ended.")
                time.sleep(0.05)
        yield


def _opened(name: str) -> IO[bytes]:
    settings.FILE_STORE.mkdir(parents=True, exist_ok=True)
    return (settings.FILE_STORE / f".{name}.lock").open("ab+")


def _locks(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

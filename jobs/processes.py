"""Starting processes, keeping them going and stopping them."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
logger = logging.getLogger(__name__)


def start_module(
    module: str, *arguments: object, variables: Mapping[str, str] = {}, **options: Any
) -> "subprocess.Popen[bytes]":
    """`python -m`, but an `inference.py` in the user's working folder cannot stand in for Overread's package."""
    path = os.pathsep.join(filter(None, [str(settings.BASE_DIR), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, **variables, "PYTHONPATH": path, "PYTHONSAFEPATH": "1"}
    return subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], env=environment, **options)


def wait_for_stop(*checks: Callable[[], object]) -> None:
    """Returns at the first signal to stop, calling the `checks` meanwhile. Later ones cannot disturb the tidying up."""
    try:
        with suppress(KeyboardInterrupt):
            for stop in STOPS:
                signal.signal(stop, signal.default_int_handler)
            while True:
                for check in checks:
                    check()
                time.sleep(0.5)
    finally:
        for stop in STOPS:
            signal.signal(stop, signal.SIG_IGN)


@contextmanager
def repeating(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Repeats the action in a thread while the block runs. A failure only costs it a turn."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            try:
                action()
            except DatabaseError as error:
                logger.warning("The database did not answer: %s", error)
                connection.close()
            except Exception:
                logger.exception("%s failed, and will be tried again.", action.__name__)
        connection.close()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import Error as DatabaseError
from django.db import connection

logger = logging.getLogger(__name__)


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

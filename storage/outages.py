"""Riding out a restart of Postgres."""

import time
from collections.abc import Callable
from typing import TypeVar

from django.conf import settings
from django.db import OperationalError, connection

T = TypeVar("T")
CONNECTION_FAILED, SERVER_STOPPING = "08", "57P"  # The first characters of their SQLSTATE codes.


def is_outage(error: BaseException) -> bool:
    """Whether the server is away, as opposed to refusing one statement."""
    code = getattr(error.__cause__, "sqlstate", None) or CONNECTION_FAILED
    is_from_postgres = isinstance(error, OperationalError) and connection.vendor == "postgresql"
    return is_from_postgres and code.startswith((CONNECTION_FAILED, SERVER_STOPPING))


def with_retries(action: Callable[[], T]) -> T:
    """Repeats the action while the server is away, for less time than a claim on a job lasts."""
    deadline = time.monotonic() + settings.JOB_LAPSE_SECONDS / 2
    while True:
        try:
            return action()
        except OperationalError as error:
            if not is_outage(error) or connection.in_atomic_block or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.5)

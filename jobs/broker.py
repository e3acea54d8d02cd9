"""Looking after the broker: Redis, or by default a table of messages in an SQLite file."""

import sqlite3
from contextlib import closing

from django.conf import settings
from filelock import FileLock
from kombu import Connection

from jobs.celery import transport_options
from jobs.models import Queue

EMBEDDED = "sqla+sqlite:///"


def is_embedded() -> bool:
    return str(settings.BROKER_URL).startswith(EMBEDDED)


def prepare_broker() -> None:
    """The embedded one makes its tables on first use, and fails where two processes do so together."""
    if is_embedded():
        with FileLock(settings.OVERREAD_HOME / "broker.lock"):
            declare_queues()


def declare_queues() -> None:
    """Raises at once where the broker cannot be reached."""
    with Connection(settings.BROKER_URL, transport_options=transport_options()) as broker:
        broker.ensure_connection(max_retries=0)
        for queue in Queue.values:
            broker.default_channel.queue_declare(queue)


def forget_delivered_messages() -> None:
    """The embedded one keeps them for ever, and reads through them each second."""
    if is_embedded():
        prepare_broker()
        with closing(sqlite3.connect(settings.BROKER_URL.removeprefix(EMBEDDED))) as database, database:
            database.execute("DELETE FROM kombu_message WHERE NOT visible")

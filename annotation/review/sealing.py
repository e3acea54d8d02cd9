"""Triggers by which the database itself refuses to change or delete a signed report or an addendum.

They are the clinic's, and stand here because a released migration imports them from this module.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

TABLES = ("annotation_signedreport", "annotation_addendum")
REFUSAL = "A signed report cannot be changed or deleted. Correct it with an addendum."

_POSTGRES_REFUSAL = f"""
CREATE OR REPLACE FUNCTION refuse_change_to_signed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('overread.unsealed', true) = 'on' THEN
        RETURN COALESCE(NEW, OLD);
    END IF;
    RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}';
END $$"""


def seal(connection: BaseDatabaseWrapper) -> None:
    """SQLite drops a table's triggers when a migration alters it: such a migration must call this again."""
    remove_seals(connection)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_POSTGRES_REFUSAL)
        for name, table, event in _triggers(connection):
            if connection.vendor == "postgresql":
                each = "STATEMENT" if event == "TRUNCATE" else "ROW"
                action = f"FOR EACH {each} EXECUTE FUNCTION refuse_change_to_signed()"
            else:
                action = f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
            cursor.execute(f"CREATE TRIGGER {name} BEFORE {event} ON {table} {action}")


def remove_seals(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        for name, table, _ in _triggers(connection):
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}" + (f" ON {table}" * (connection.vendor == "postgresql")))


@contextmanager
def unsealed(using: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    """The one way past the triggers, for erasing a patient or replacing the whole database.

    It is a transaction, so other connections never see the seals lifted, and a crash puts them back.
    """
    connection = connections[using]
    with transaction.atomic(using):
        _set_sealed(connection, False)
        yield
        _set_sealed(connection, True)


def _set_sealed(connection: BaseDatabaseWrapper, sealed: bool) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT set_config('overread.unsealed', %s, true)", ["off" if sealed else "on"])
    elif sealed:
        seal(connection)
    else:
        remove_seals(connection)


def _triggers(connection: BaseDatabaseWrapper) -> list[tuple[str, str, str]]:
    events = ("UPDATE", "DELETE", "TRUNCATE") if connection.vendor == "postgresql" else ("UPDATE", "DELETE")
    return [(f"{table}_refuses_{event.lower()}", table, event) for table in TABLES for event in events]

"""Copying the home's SQLite database into Postgres. Files and keys stay where they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.management import call_command
from django.db import DatabaseError, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.sqlite3.base import DatabaseWrapper as Sqlite

from jobs.errors import UserError
from jobs.kinds import Result
from jobs.models import Worker, lapsed_before
from workflows.backup import rows, schema

SOURCE = "sqlite"


def move_to_postgres(path: Path) -> Result:
    if connection.vendor != "postgresql":
        raise UserError("Set DATABASE_URL to the new, empty Postgres database, then run this again.")
    if not path.is_file():
        raise UserError(f"There is no SQLite database {path}. Check OVERREAD_HOME.")
    schema.require_empty(connection)
    # The transaction takes SQLite's write lock, so nothing is saved there that the copy would miss.
    with _opened(path) as source, transaction.atomic(SOURCE):
        migrations = schema.applied_migrations(source)
        tables = schema.tables_after(migrations)
        if not tables:
            raise UserError(f"{path} holds no data of Overread. Check OVERREAD_HOME.")
        if Worker.objects.using(SOURCE).filter(heartbeat__gte=lapsed_before()).exists():
            raise UserError("Overread is still running on SQLite, and would go on saving there. Stop it first.")
        try:
            with schema.filling(connection, migrations):
                counts = rows.fill(connection, tables, lambda label: rows.lines_of(tables[label], source))
        except rows.RowsRefused as refusal:
            raise UserError(f"Postgres refuses the data: {refusal}. Nothing was moved.") from refusal
    call_command("migrate", verbosity=0)
    connection.cursor().execute("ANALYZE")
    return {"rows": sum(counts.values())}


@contextmanager
def _opened(path: Path) -> Iterator[BaseDatabaseWrapper]:
    options = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": {"transaction_mode": "IMMEDIATE"}}
    connections[SOURCE] = source = Sqlite(connection.settings_dict | options, SOURCE)
    try:
        try:
            source.cursor().execute("SELECT count(*) FROM sqlite_master")
        except DatabaseError as error:
            raise UserError(f"Cannot read {path} ({error}). Restore a backup into Postgres instead.") from error
        yield source
    finally:
        source.close()
        del connections[SOURCE]

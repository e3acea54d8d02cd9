from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.sqlite3.base import DatabaseWrapper as Sqlite

from accounts.log import Action, record
from errors import UserError
from jobs.models import Result, Worker, lapsed_before
from usecases.commands import OverreadCommand
from workflows.backup import rows, schema

SOURCE = "sqlite"


class Command(OverreadCommand):
    help = "Copies the home's SQLite database into the empty Postgres database that DATABASE_URL names."
    needs_database = False

    def run(self, **options: Any) -> Any:
        result = move_to_postgres(settings.SQLITE_FILE)
        record(None, Action.CHANGED, "Moved the data from SQLite to Postgres")
        note = f"{settings.SQLITE_FILE} is unchanged. Delete it once all is well: no erasure will reach it."
        return result | {"notes": [note]}

    def describe(self, result: Any) -> str:
        return f"Copied {result['rows']:,} rows. From now on, start Overread with this DATABASE_URL."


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

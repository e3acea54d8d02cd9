from typing import Any

from django.conf import settings

from accounts.log import Action, record
from jobs.commands import OverreadCommand
from workflows.backup.moving import move_to_postgres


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

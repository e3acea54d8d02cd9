from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from usecases.commands import OverreadCommand
from workflows.backup.restoring import check_backup, restore


class Command(OverreadCommand):
    help = "Restores a backup into an empty home and database, SQLite or Postgres, and migrates it to this release."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="what `backup` wrote")
        parser.add_argument("--check", action="store_true", help="only verify the file's checksums and its release")

    def run(self, **options: Any) -> Any:
        if options["check"]:
            return check_backup(options["file"].expanduser()) | {"restored": False}
        return restore(options["file"].expanduser()) | {"restored": True}

    def describe(self, result: Any) -> str:
        held = f"{result['rows']:,} rows and {result['files']:,} files, as of {result['created']}"
        return f"Restored {held}." if result["restored"] else f"The backup is whole: {held}."

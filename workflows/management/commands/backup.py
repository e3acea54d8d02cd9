from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from accounts.log import Action, record
from usecases.commands import OverreadCommand
from workflows.backup.saving import back_up


class Command(OverreadCommand):
    help = "Writes the database, all files and adapters, and the pseudonym key to one file, while all runs."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as overread.zip. It is not encrypted")

    def run(self, **options: Any) -> Any:
        result = back_up(options["file"].expanduser())
        record(None, Action.EXPORTED, "Made a backup of everything")
        return result

    def describe(self, result: Any) -> str:
        return f"Backed up {result['rows']:,} rows and {result['files']:,} files in {result['bytes'] / 1e6:,.1f} MB."

"""What all of Overread's commands share: `--json`, one-line errors, and a database that is ready."""

import json
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from errors import UserError, known_cause
from jobs import lifecycle
from jobs.inline import run_inline
from jobs.models import Plan
from storage.outages import is_outage

DATABASE_AWAY = "The database went away. Once it is back, run the same command again: finished work is kept."


class OverreadCommand(BaseCommand):
    """Subclasses write `add_arguments`, `run` (which returns a JSON value) and `describe` (the same for people)."""

    requires_system_checks = []
    needs_database = True
    _called_from_command_line: bool
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color",
    }  # fmt: skip

    def run(self, **options: Any) -> Any:
        raise NotImplementedError

    def describe(self, result: Any) -> str:
        return str(result.get("summary", "")) if isinstance(result, dict) else ""

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print one JSON value")
        if self._called_from_command_line:
            parser.error = lambda message: _exit(f"{message} (see `overread {subcommand} --help`)")  # type: ignore[method-assign]
        return parser

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            # Standard output is for the result alone, whatever a library prints.
            with redirect_stdout(sys.stderr):
                if self.needs_database:
                    prepare_database()
                result = self.run(**options)
        except Exception as error:
            if (cause := DATABASE_AWAY if is_outage(error) else known_cause(error)) is None:
                raise
            if self._called_from_command_line:
                _exit(cause)
            raise CommandError(cause) from error
        if result is not None:
            self.stdout.write(
                json.dumps(result, allow_nan=False) if options["json"] else _tame(self._for_people(result))
            )

    def _for_people(self, result: Any) -> str:
        notes = result.get("notes", []) if isinstance(result, dict) else []
        return "\n".join(filter(None, [self.describe(result), *(f"Note: {note}" for note in notes)]))


class JobCommand(OverreadCommand):
    """A command that is a job. Subclasses write `plan`; the job is filed under the option `dataset`."""

    repeats_finished_work = True

    def plan(self, **options: Any) -> Plan:
        raise NotImplementedError

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--queue", action="store_true", help="hand the job to the workers, and return at once")
        return parser

    def run(self, **options: Any) -> Any:
        plan, dataset_name = self.plan(**options), options.get("dataset") or ""
        if options["queue"]:
            launch = lifecycle.create_job if self.repeats_finished_work else lifecycle.take_up_or_create
            return {"job": launch(plan, dataset_name=dataset_name).pk, "queued": True}
        return run_inline(plan, dataset_name=dataset_name, repeat=self.repeats_finished_work)

    def _for_people(self, result: Any) -> str:
        if isinstance(result, dict) and result.get("queued"):
            return f"Queued as job {result['job']}."
        return super()._for_people(result)


def add_dataset_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--dataset", required=True, help="the dataset's name")


def add_alive_file_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--alive-file", type=Path, help="touched as long as all is well, for a health check")


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def prepare_database() -> None:
    """Migrates SQLite. A shared database is migrated by its operator, who knows when the workers are stopped."""
    if connection.vendor == "sqlite":
        with FileLock(settings.OVERREAD_HOME / "migrate.lock"):
            if _lacks_migrations():
                call_command("migrate", verbosity=0)
    elif _lacks_migrations():
        raise UserError("The database is not migrated to this version. Run `overread migrate`.")


def _lacks_migrations() -> bool:
    try:
        executor = MigrationExecutor(connection)
    except OperationalError as error:
        cause = f"Cannot open the database ({str(error).splitlines()[0]}). Start it, or check DATABASE_URL."
        raise UserError(known_cause(error) or cause) from error
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _exit(message: str) -> NoReturn:
    sys.exit(f"Error: {_tame(message)}")


def _tame(text: str) -> str:
    """A file's name or a report may hold characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)

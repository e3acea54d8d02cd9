"""What all of Overread's commands share: `--json`, one-line errors, and a database that is ready."""

import inspect
import json
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import MISSING
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from errors import UserError, known_cause
from jobs.inline import run_inline
from storage.outages import is_outage
from usecases.requests import Field, JobRequest, Option, Request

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
        parser.add_argument("--json", action="store_true", help="Print one JSON value.")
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


class RequestCommand(OverreadCommand):
    """A flag for each option of a request. A job runs in this process, or with `--queue` on a worker."""

    request_type: ClassVar[type[Request]]

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        self.help = self.help or inspect.getdoc(self.request_type) or ""
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        if issubclass(self.request_type, JobRequest):
            parser.add_argument("--queue", action="store_true", help="Hand the job to the workers, and return at once.")
        return parser

    def add_arguments(self, parser: ArgumentParser) -> None:
        for field, option in self._flags():
            name, details = _as_argument(field, option)
            parser.add_argument(name, **details | dict(option.for_flag))

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        """Subclasses pass the `values` that their own flags stand for."""
        for field, option in self._flags():
            if field.name not in values and (given := options[field.name]) is not None:
                named = partial(option.rows.named, values.get("dataset")) if option.rows else lambda text: text
                values[field.name] = list(map(named, given)) if field.is_list else named(given)
        return self.request_type(**values)

    def run(self, **options: Any) -> Any:
        request = self.request(options).checked()
        if not isinstance(request, JobRequest):
            return request.carry_out(None)
        if options["queue"]:
            return {"job": request.carry_out(None).pk, "queued": True}
        return run_inline(request.as_plan(), dataset_name=request.filed_under(None), repeat=request.is_repeated)

    def _flags(self) -> list[tuple[Field, Option]]:
        """The dataset comes first, since other rows are named within it."""
        fields = sorted(self.request_type.fields(), key=lambda field: field.name != "dataset")
        return [(field, field.option) for field in fields if field.option and field.option.flag is not None]

    def _for_people(self, result: Any) -> str:
        if isinstance(result, dict) and result.get("queued"):
            return f"Queued as job {result['job']}."
        return super()._for_people(result)


def _as_argument(field: Field, option: Option) -> tuple[str, dict[str, Any]]:
    flag, default = option.flag or f"--{field.name.replace('_', '-')}", field.default
    words = [option.label and f"{option.label}.", option.help, option.empty and f"Default: {option.empty}."]
    if default and default is not MISSING and field.type is not bool:
        words.append(f"Default: {' '.join(map(str, default)) if field.is_list else default}.")
    details: dict[str, Any] = {"help": " ".join(filter(None, words)).replace("%", "%%")}
    if field.type is bool:
        return flag, details | {"dest": field.name, "action": "store_false" if default else "store_true"}
    details |= {"type": field.type if field.type in (int, float) else str}
    if isinstance(option.choices, Mapping):
        details["choices"] = list(option.choices)
    if not flag.startswith("--"):
        return field.name, details | {"metavar": flag} | ({"nargs": "+"} if field.is_list else {})
    details |= {"nargs": "+", "action": "extend"} if field.is_list else {}
    return flag, details | {"dest": field.name, "required": default is MISSING}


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
    else:
        _refuse_shared_sessions()


def _refuse_shared_sessions() -> None:
    """A pooler tells its clients a process id of its own. In transaction mode, two of them meet in one session."""

    def session_of(link: Any) -> int:
        with link.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            return int(cursor.fetchone()[0])

    if session_of(connection) != connection.connection.info.backend_pid:
        with closing(connection.copy()) as other:
            own, its = zip(*((session_of(connection), session_of(other)) for _ in range(5)), strict=True)
        if len(set(own)) > 1 or set(own) & set(its):
            raise UserError(
                "DATABASE_URL leads to a pooler in transaction mode, such as PgBouncer, which breaks the temporary "
                "tables and cursors of imports. Set its pool_mode to session, or connect to Postgres itself."
            )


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

"""Rows as lines of JSON, which SQLite and Postgres write and read alike."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, JSONField, Model

from storage.batching import batches
from workflows.backup.schema import MADE_BY_MIGRATE, Tables, fields_of

BATCH = 2000
ESCAPED_NUL = re.compile(rb"(?<!\\)((?:\\\\)*)\\u0000")


class RowsRefused(Exception):
    """Says which table's rows the database will not take. It quotes no value, since that may be a patient's."""


@contextmanager
def snapshot(connection: BaseDatabaseWrapper) -> Iterator[None]:
    """All queries in the block see the database as it was at the first. Nobody who writes has to wait."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        usual = connection.transaction_mode  # type: ignore[attr-defined]
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic(connection.alias):
        if connection.vendor == "sqlite":
            connection.transaction_mode = usual  # type: ignore[attr-defined]
        else:
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def lines_of(table: type[Model], connection: BaseDatabaseWrapper) -> Iterator[bytes]:
    rows = table._base_manager.using(connection.alias).order_by(table._meta.pk.attname)
    for row in rows.values_list(*(field.attname for field in fields_of(table))).iterator(BATCH):
        yield json.dumps(row, default=_as_text, separators=(",", ":")).encode() + b"\n"


def fill(connection: BaseDatabaseWrapper, tables: Tables, lines: Callable[[str], Iterable[bytes]]) -> dict[str, int]:
    """Inserts each table's lines into an empty database, ids and all, and returns the counts. Needs a transaction."""
    counts = {}
    with connection.cursor() as cursor:
        for label in tables.keys() & MADE_BY_MIGRATE:
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(tables[label]._meta.db_table)}")
        for label, table in tables.items():
            try:
                counts[label] = _insert(connection, table, lines(label))
            except (ValueError, TypeError, OverflowError, ValidationError, DataError, IntegrityError) as error:
                raise RowsRefused(f"a row of {label} does not fit its table ({type(error).__name__})") from error
        try:
            connection.check_constraints()
        except IntegrityError as error:
            raise RowsRefused("a row refers to another that is not there") from error
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    return counts


def _insert(connection: BaseDatabaseWrapper, table: type[Model], lines: Iterable[bytes]) -> int:
    """In plain SQL: the ORM would date the rows anew, and cannot insert a model that has a parent table."""
    fields, quote, count = fields_of(table), connection.ops.quote_name, 0
    columns, values = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote(table._meta.db_table)} ({columns}) VALUES ({values})"
    prepare = partial(_prepared, connection)
    if connection.vendor == "postgresql":
        lines = (ESCAPED_NUL.sub(rb"\1\\ufffd", line) if b"\\u0000" in line else line for line in lines)
    with connection.cursor() as cursor:
        for batch in batches(map(json.loads, lines), BATCH):
            cursor.executemany(statement, [[prepare(*pair) for pair in zip(fields, row, strict=True)] for row in batch])
            count += len(batch)
    return count


def _prepared(connection: BaseDatabaseWrapper, field: Field, value: Any) -> Any:
    if value is None and field.null:
        return None
    if isinstance(field, JSONField):
        return field.get_db_prep_value(value, connection)
    return field.get_db_prep_save(field.to_python(value), connection)


def _as_text(value: object) -> str:
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)

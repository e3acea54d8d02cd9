"""Label sets too large to hold in memory, or to write under one lock at Python's pace."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import DatabaseError, connection, transaction

from jobs.batching import batches
from studies.labels.store import save_label_set
from studies.models import Dataset, LabelSet, Study, StudyLabels

TABLE = "staged_labels"
COLUMNS = "study_id, labels, subtypes, scores, stratum, weight"
ROWS_PER_INSERT = 140  # Within the 999 parameters that any SQLite takes.


class Staging:
    """Rows wait in a temporary table, which locks nothing and goes with the process. One statement moves them."""

    def add(self, name: str, rows: Iterable[StudyLabels]) -> None:
        with connection.cursor() as cursor:
            for batch in batches(rows, ROWS_PER_INSERT):
                cursor.execute(
                    f"INSERT INTO {TABLE} VALUES {', '.join(['(%s, %s, %s, %s, %s, %s, %s)'] * len(batch))}",
                    [value for row in batch for value in (name, *_values(row))],
                )

    @transaction.atomic
    def save(self, dataset: Dataset, name: str, source: str, **fields: Any) -> LabelSet:
        """As `save_label_set`, with the rows that were added under this name, less those of studies erased since."""
        label_set = save_label_set(dataset, name, source, [], **fields)
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {StudyLabels._meta.db_table} (label_set_id, {COLUMNS}) SELECT %s, {COLUMNS} FROM {TABLE} "
                f"WHERE name = %s AND EXISTS (SELECT 1 FROM {Study._meta.db_table} WHERE id = study_id)",
                [label_set.pk, name],
            )
        return label_set


@contextmanager
def staging() -> Iterator[Staging]:
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TEMPORARY TABLE {TABLE} AS "
            f"SELECT CAST('' AS TEXT) AS name, {COLUMNS} FROM {StudyLabels._meta.db_table} WHERE 1 = 0"
        )
        cursor.execute(f"CREATE INDEX {TABLE}_by_name ON {TABLE} (name)")
    try:
        yield Staging()
    finally:
        with suppress(DatabaseError), connection.cursor() as cursor:  # A lost connection has taken it along.
            cursor.execute(f"DROP TABLE {TABLE}")


def _values(row: StudyLabels) -> tuple[Any, ...]:
    return row.study_id, *map(json.dumps, (row.labels, row.subtypes, row.scores)), row.stratum, row.weight

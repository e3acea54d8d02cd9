"""Label sets too large to hold in memory, or to write under one lock at Python's pace."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import DatabaseError, connection, transaction

from storage.batching import batches
from studies.labels.store import save_label_set, source_digests, update_marks
from studies.models import Dataset, LabelSet, StudyLabels

TABLE = "staged_labels"
COLUMNS = "study_id, labels, subtypes, scores, stratum, weight"
ROWS_PER_INSERT = 120  # Within the 999 parameters that any SQLite takes.


class Staging:
    """Rows wait in a temporary table, which locks nothing and goes with the process. One statement moves them."""

    def add(self, name: str, rows: Iterable[StudyLabels]) -> None:
        with connection.cursor() as cursor:
            for batch in batches(rows, ROWS_PER_INSERT):
                cursor.execute(
                    f"INSERT INTO {TABLE} VALUES {', '.join(['(%s, %s, %s, %s, %s, %s, %s, %s)'] * len(batch))}",
                    [value for row in batch for value in (name, *_values(row))],
                )

    @transaction.atomic
    def save(self, dataset: Dataset, name: str, source: str, **fields: Any) -> LabelSet:
        """As `save_label_set`, with the rows that were added under this name, less those of studies erased since.

        A row whose source has changed while it waited is stored as outdated.
        """
        label_set = save_label_set(dataset, name, source, [], **fields)
        sources, parameters = source_digests(label_set).filter(dataset=dataset).query.sql_with_params()
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {StudyLabels._meta.db_table} (label_set_id, {COLUMNS}, source_digest, outdated) "
                f"SELECT %s, {COLUMNS}, COALESCE(NULLIF(source_digest, ''), digest), source_digest NOT IN ('', digest) "
                f"FROM {TABLE} JOIN ({sources}) AS sources USING (study_id) WHERE name = %s",
                [label_set.pk, *parameters, name],
            )
        update_marks([label_set])
        return label_set


@contextmanager
def staging() -> Iterator[Staging]:
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TEMPORARY TABLE {TABLE} AS "
            f"SELECT CAST('' AS TEXT) AS name, {COLUMNS}, source_digest FROM {StudyLabels._meta.db_table} WHERE 1 = 0"
        )
        cursor.execute(f"CREATE INDEX {TABLE}_by_name ON {TABLE} (name)")
    try:
        yield Staging()
    finally:
        with suppress(DatabaseError), connection.cursor() as cursor:  # A lost connection has taken it along.
            cursor.execute(f"DROP TABLE {TABLE}")


def _values(row: StudyLabels) -> tuple[Any, ...]:
    opinion = map(json.dumps, (row.labels, row.subtypes, row.scores))
    return row.study_id, *opinion, row.stratum, row.weight, row.source_digest

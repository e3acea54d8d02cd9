"""Postgres's indexes for searching studies. Without them, as on SQLite, the same queries read the tables in order."""

import warnings
from typing import Any

from django.db import DatabaseError, migrations, transaction

# Each has the expression that Django writes for the lookup in studies/datasets/search.py.
PLAIN = {
    "study_key": "studies_study (dataset_id, UPPER(key::text) text_pattern_ops)",
    "patient_key": "studies_patient (UPPER(key::text))",
    "patient_id": "studies_identity (patient_id)",
    "accession": "studies_identity (accession)",
    "labels": "studies_studylabels USING gin (labels jsonb_path_ops) WITH (gin_pending_list_limit = 256)",
}
TRIGRAM = {
    "report": "studies_report USING gin (UPPER(text) gin_trgm_ops)",
    "patient_name": "studies_identity USING gin (UPPER(patient_name) gin_trgm_ops)",
}


def creating(indexes: dict[str, str]) -> list[str]:
    """The first release made them outside any migration, so they may be there."""
    return [f"CREATE INDEX IF NOT EXISTS search_by_{name} ON {definition}" for name, definition in indexes.items()]


def create(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("; ".join(creating(PLAIN)))
        with_trigrams = "; ".join(["CREATE EXTENSION IF NOT EXISTS pg_trgm", *creating(TRIGRAM)])
        try:
            with transaction.atomic(editor.connection.alias):
                editor.execute(with_trigrams)
        except DatabaseError as error:
            remedy = f"Searching reports will be slow until an administrator of Postgres runs: {with_trigrams}"
            warnings.warn(f"{error}\n{remedy}", stacklevel=1)


def drop(apps: Any, editor: Any) -> None:
    for name in PLAIN | TRIGRAM:
        editor.execute(f"DROP INDEX IF EXISTS search_by_{name}")


class Migration(migrations.Migration):
    dependencies = [("studies", "0008_skipped_reports")]

    operations = [
        migrations.RunPython(create, drop),
        # Its triggers have the prefix of those that are taken down before any migration runs.
        migrations.RunSQL("DROP TABLE IF EXISTS studies_stored_count", migrations.RunSQL.noop),
    ]

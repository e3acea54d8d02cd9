"""Postgres's indexes for searching studies. Without them, as on SQLite, the same queries read the tables in order."""

import warnings
from typing import Any

from django.db import DatabaseError, connection, transaction

# Each has the expression that Django writes for the lookup in search.py.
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


def create_text_index(plan: Any = None, **_: Any) -> None:
    """After every `migrate`, so that one run once pg_trgm is there adds what was left out."""
    if (
        connection.vendor != "postgresql"
        or plan is None
        or "studies_study" not in connection.introspection.table_names()
    ):
        return
    with connection.cursor() as cursor:
        try:
            with transaction.atomic():
                cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            wanted = PLAIN | TRIGRAM
        except DatabaseError as error:
            warnings.warn(f"Searching reports will be slow without the extension pg_trgm: {error}", stacklevel=1)
            wanted = PLAIN
        for name, definition in wanted.items():
            cursor.execute(f"CREATE INDEX IF NOT EXISTS search_by_{name} ON {definition}")

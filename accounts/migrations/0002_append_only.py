"""Triggers that let the access log grow and nothing else."""

from typing import Any

from django.db import migrations

REFUSAL = "'The access log is append-only.'"
GUARDS = {
    "sqlite": [
        f"CREATE TRIGGER accounts_entry_no_{change} BEFORE {change} ON accounts_entry "
        f"BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        # An empty log may be truncated, as a restore does before it fills the tables.
        f"""CREATE FUNCTION accounts_entry_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF EXISTS (SELECT FROM accounts_entry) THEN RAISE integrity_constraint_violation USING MESSAGE = {REFUSAL};
            END IF;
            RETURN NULL;
        END $$""",
        "CREATE TRIGGER accounts_entry_no_change BEFORE UPDATE OR DELETE ON accounts_entry "
        "FOR EACH ROW EXECUTE FUNCTION accounts_entry_refuse()",
        "CREATE TRIGGER accounts_entry_no_truncate BEFORE TRUNCATE ON accounts_entry "
        "EXECUTE FUNCTION accounts_entry_refuse()",
    ],
}
REMOVALS = {
    "sqlite": ["DROP TRIGGER accounts_entry_no_update", "DROP TRIGGER accounts_entry_no_delete"],
    "postgresql": ["DROP FUNCTION accounts_entry_refuse CASCADE"],
}


def running(statements: dict[str, Any]) -> Any:
    def run(apps: Any, schema_editor: Any) -> None:
        for statement in statements[schema_editor.connection.vendor]:
            schema_editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]
    operations = [migrations.RunPython(running(GUARDS), running(REMOVALS))]

"""A dataset, a label set and the like have a version, which changes whenever one of their rows is written.

A trigger changes it, so that no bulk write, cascade or plain SQL is missed, and it commits with the rows. The triggers
are in no migration, because SQLite drops or trips over them when a table is altered: `migrate` takes them down, and
puts them up again afterwards.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Model

Owner = Model | type[Model]
"""A class stands for its whole table."""

TABLE, PREFIX = "studies_version", "stored_"
DATASET_OF_STUDY = "(SELECT dataset_id FROM studies_study WHERE id = ROW.study_id)"
OWNERS = {
    "studies_dataset": {
        "studies_study": "ROW.dataset_id",
        "studies_patient": "ROW.dataset_id",
        "studies_image": DATASET_OF_STUDY,
        "studies_report": DATASET_OF_STUDY,
    },
    "studies_labelset": {"studies_studylabels": "ROW.label_set_id"},
    "studies_import": {"studies_sourcefile": "ROW.run_id"},
    "inference_reportmodel": {
        "inference_draft": "ROW.model_id",
        "inference_preference": "ROW.model_id",
        "inference_reportmodel_fitted_patients": "ROW.reportmodel_id",
    },
    "evaluation_evaluation": {
        "evaluation_evaluation_studies": "ROW.evaluation_id",
        "evaluation_judgement": "ROW.evaluation_id",
    },
    "training_pairset": {"training_pair": "ROW.pair_set_id", "training_drop": "ROW.pair_set_id"},
    "annotation_signedreport": {
        f"annotation_{name}": "0" for name in ("signedreport", "rejection", "decision", "change")
    },
}
"""By the owner's table: the tables of its rows, and the owner's id. A change here takes effect with a migration."""
EVENTS = (("INSERT", "NEW"), ("UPDATE", "OLD"), ("UPDATE", "NEW"), ("DELETE", "OLD"))
RANDOM = {"sqlite": "random()", "postgresql": "CAST(random() * 4e15 AS BIGINT)"}
"""Not a counter, which a rollback or a restore would bring to the same number again."""
SLOT_LOCKS = 7001


def versions_of(owners: Sequence[Owner]) -> list[object]:
    """In one query. Each includes that of the whole database, which is new after a migration or a restore."""
    keys = [(owner._meta.db_table, 0 if isinstance(owner, type) else owner.pk) for owner in owners]
    if not keys:
        return []
    tables, ids = ({key[part] for key in [("", 0), *keys]} for part in (0, 1))
    tokens = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT kind, owner, token FROM {TABLE} WHERE kind IN ({', '.join(['%s'] * len(tables))}) "
            f"AND owner IN ({', '.join(['%s'] * len(ids))}) ORDER BY slot",
            [*tables, *ids],
        )
        for kind, owner, token in cursor.fetchall():
            tokens[kind, owner].append(token)
    return [(key, tokens[key], tokens["", 0]) for key in keys]


def before_migrating(plan: Any = None, **_: Any) -> None:
    if plan:
        remove_triggers()


def after_migrating(plan: Any = None, **_: Any) -> None:
    """`flush` calls this too, without a plan, and on Postgres has emptied the tables past the triggers."""
    present = set(connection.introspection.table_names())
    renew = _renewal("", "0", "0", "(SELECT 1) AS one")
    if TABLE in present:
        _run([renew] if plan is None else [])
    elif all(table in present for own in OWNERS.values() for table in own):
        columns = "kind TEXT, owner BIGINT, slot INTEGER, token BIGINT, PRIMARY KEY (kind, owner, slot)"
        _run([f"CREATE TABLE {TABLE} ({columns})", renew, *_triggers()])


def remove_triggers() -> None:
    query, removal = {
        "sqlite": ("SELECT name FROM sqlite_master WHERE type = 'trigger'", "DROP TRIGGER {}"),
        "postgresql": (
            "SELECT proname FROM pg_proc WHERE prorettype = 'trigger'::regtype AND pg_function_is_visible(oid)",
            "DROP FUNCTION {} CASCADE",
        ),
    }[connection.vendor]
    with connection.cursor() as cursor:
        cursor.execute(query)
        names = [name for (name,) in cursor.fetchall() if name.startswith(PREFIX)]
    _run([*map(removal.format, names), f"DROP TABLE IF EXISTS {TABLE}"])


def _triggers() -> Iterator[str]:
    for kind, table, owner in ((kind, *each) for kind, own in OWNERS.items() for each in own.items()):
        name = PREFIX + table
        if connection.vendor == "postgresql":
            # A transaction writes to a slot that no other has, so none waits for another's version.
            # A function keeps its first plan, which must not be a scan because a table was small that day.
            yield f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off
                AS $$ DECLARE own integer := 0; BEGIN
                    WHILE NOT pg_try_advisory_xact_lock({SLOT_LOCKS}, own) LOOP own := own + 1; END LOOP;
                    {_renewal(kind, owner.replace("ROW", "written"), "own", "written")};
                    RETURN NULL;
                END $$"""
        for event, row in EVENTS:
            start = f"CREATE TRIGGER {name}_{event}_{row} AFTER {event} ON {table}"
            if connection.vendor == "postgresql":
                yield f"{start} REFERENCING {row} TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION {name}()"
            else:
                yield f"{start} BEGIN {_renewal(kind, owner.replace('ROW', row), '0', '(SELECT 1)')}; END"


def _renewal(kind: str, owner: str, slot: str, rows: str) -> str:
    return (
        f"INSERT INTO {TABLE} SELECT '{kind}', id, {slot}, {RANDOM[connection.vendor]} "
        f"FROM (SELECT DISTINCT {owner} AS id FROM {rows}) AS owners WHERE id IS NOT NULL "
        "ON CONFLICT (kind, owner, slot) DO UPDATE SET token = excluded.token"
    )


@transaction.atomic
def _run(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)

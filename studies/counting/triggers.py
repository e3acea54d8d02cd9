"""The table of stored counts and the triggers that write to it.

They are derived, so they are no models and in no migration: `migrate` takes them down before it changes the schema,
and puts them up again afterwards.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction

from jobs.discovery import import_from_every_app
from studies.counting.counts import STAMP, TABLE, Counted, declared

PREFIX = "stored_count_"
EVENTS = {"INSERT": {"NEW": 1}, "UPDATE": {"OLD": -1, "NEW": 1}, "DELETE": {"OLD": -1}}
SLOT_LOCKS = 7001
"""The class of the advisory locks by which a Postgres transaction takes a slot."""


def before_migrating(plan: Any = None, **_: Any) -> None:
    if plan:
        with transaction.atomic():
            _run(_removal())


def after_migrating(plan: Any = None, **_: Any) -> None:
    """`flush` calls this too, without a plan."""
    import_from_every_app("counted")
    if not {counted.table for counted in declared} <= set(connection.introspection.table_names()):
        return
    wanted = dict(_triggers())
    if _installed().keys() != wanted.keys():
        with transaction.atomic():
            _run([*_removal(), *_table(), *(statement for own in wanted.values() for statement in own)])
            recount()
    elif plan is None:
        recount()


@transaction.atomic
def recount() -> None:
    """Counts every row again. Only writing with the triggers off, or a study's rows before the study, needs this."""
    import_from_every_app("counted")
    lock = [f"LOCK TABLE {TABLE} IN EXCLUSIVE MODE"] if connection.vendor == "postgresql" else []
    _run([*lock, f"DELETE FROM {TABLE}", *(_adding(counted, {counted.table: 1}) for counted in declared)])


def _run(statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def _installed() -> dict[str, str]:
    """Each trigger's table, by its name."""
    query = {
        "sqlite": "SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger'",
        "postgresql": "SELECT tgname, tgrelid::regclass::text FROM pg_trigger WHERE pg_table_is_visible(tgrelid)",
    }
    with connection.cursor() as cursor:
        cursor.execute(query[connection.vendor])
        return {name: table for name, table in cursor.fetchall() if name.startswith(PREFIX)}


def _removal() -> list[str]:
    form = "DROP TRIGGER {}" if connection.vendor == "sqlite" else "DROP FUNCTION {} CASCADE"
    return [*map(form.format, _installed()), f"DROP TABLE IF EXISTS {TABLE}"]


def _table() -> list[str]:
    columns = "counted TEXT, owner BIGINT, facet TEXT, value TEXT, slot INTEGER, number BIGINT NOT NULL"
    # Spare room in each page lets Postgres update a number without touching the index.
    storage = "WITHOUT ROWID" if connection.vendor == "sqlite" else "WITH (fillfactor = 50)"
    return [f"CREATE TABLE {TABLE} ({columns}, PRIMARY KEY (counted, owner, facet, value, slot)) {storage}"]


def _triggers() -> Iterator[tuple[str, list[str]]]:
    """Each is named by a digest of its text, so that a changed declaration is noticed."""
    write = _sqlite_trigger if connection.vendor == "sqlite" else _postgres_trigger
    for counted in declared:
        for event, signs in EVENTS.items():
            name = PREFIX + hashlib.sha256(str(write("", counted, event, signs)).encode()).hexdigest()[:16]
            yield name, write(name, counted, event, signs)


def _sqlite_trigger(name: str, counted: Counted, event: str, signs: dict[str, int]) -> list[str]:
    text = counted.contributions("", 1)
    columns = [str(one.column) for one in counted.model._meta.concrete_fields if f"r.{one.column}" in text]
    rows = {f"(SELECT {', '.join(f'{row}.{c} AS {c}' for c in columns)})": sign for row, sign in signs.items()}
    return [f"CREATE TRIGGER {name} AFTER {event} ON {counted.table} BEGIN {_adding(counted, rows)}; END"]


def _postgres_trigger(name: str, counted: Counted, event: str, signs: dict[str, int]) -> list[str]:
    """A transaction writes to a slot that no other has, so counting never makes one wait, let alone deadlock.

    A function keeps its first plan, so it must not choose a scan because a table was small that day.
    """
    adding = _adding(counted, {f"{row}_rows": sign for row, sign in signs.items()}, slot="own_slot")
    return [
        f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
        DECLARE own_slot integer := 0;
        BEGIN
            WHILE NOT pg_try_advisory_xact_lock({SLOT_LOCKS}, own_slot) LOOP own_slot := own_slot + 1; END LOOP;
            {adding};
            RETURN NULL;
        END $$""",
        f"CREATE TRIGGER {name} AFTER {event} ON {counted.table} "
        f"REFERENCING {' '.join(f'{row} TABLE AS {row}_rows' for row in signs)} "
        f"FOR EACH STATEMENT EXECUTE FUNCTION {name}()",
    ]


def _adding(counted: Counted, signs: dict[str, int], slot: str = "0") -> str:
    """The statement that adds each source of rows with its sign, and changes their owners' stamps."""
    random = "abs(random() % 1000000000)" if connection.vendor == "sqlite" else "CAST(random() * 1e9 AS INTEGER)"
    parts = [counted.contributions(rows, sign) for rows, sign in signs.items()]
    parts += [f"SELECT {counted.owner}, '{STAMP}', '', 1 + {random} FROM {rows} r" for rows in signs]
    return (
        f"INSERT INTO {TABLE} SELECT '{counted.table}', owner, facet, value, {slot}, SUM(number) "
        f"FROM ({' UNION ALL '.join(parts)}) AS parts WHERE owner IS NOT NULL AND value IS NOT NULL "
        "GROUP BY 2, 3, 4 HAVING SUM(number) <> 0 "
        f"ON CONFLICT (counted, owner, facet, value, slot) DO UPDATE SET number = {TABLE}.number + excluded.number"
    )

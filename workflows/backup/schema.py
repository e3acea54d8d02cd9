"""The tables as some set of migrations left them. That is how a later release reads an earlier one's backup."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import OperationalError, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model, Q

from errors import UserError
from studies import versions

Tables = dict[str, type[Model]]

PASSING = re.compile(r"(sessions|axes)\..*|jobs\.(worker|routine)")
"""Tables about who is signed in, who is locked out and what is running."""
MADE_BY_MIGRATE = {"auth.permission": Q(), "contenttypes.contenttype": Q(), "studies.sitefinding": Q(edited=None)}
"""The rows that an empty database has."""


def applied_migrations(connection: BaseDatabaseWrapper) -> list[str]:
    try:
        applied = MigrationLoader(connection).applied_migrations
    except OperationalError as error:
        raise UserError(f"Cannot open the database ({str(error).splitlines()[0]}). Check DATABASE_URL.") from error
    return sorted(f"{app}.{name}" for app, name in applied)


def tables_after(migrations: Collection[str]) -> Tables:
    """Those that a backup carries, by label."""
    loader = MigrationLoader(None)
    if unknown := [name for name in migrations if _node(name) not in loader.graph.nodes]:
        raise UserError(f"The data are from a later release of Overread (migration {unknown[0][:80]}). Upgrade first.")
    models = loader.project_state(list(map(_node, migrations))).apps.get_models(include_auto_created=True)
    tables = {model._meta.label_lower: model for model in models if model._meta.managed and not model._meta.proxy}
    return {label: model for label, model in sorted(tables.items()) if not PASSING.fullmatch(label)}


def fields_of(table: type[Model]) -> list[Field]:
    return [field for field in table._meta.local_concrete_fields if not field.generated]


def columns_of(tables: Tables) -> dict[str, list[str]]:
    return {label: [field.attname for field in fields_of(table)] for label, table in tables.items()}


def require_empty(connection: BaseDatabaseWrapper) -> None:
    for label, table in tables_after(applied_migrations(connection)).items():
        rows = table._base_manager.using(connection.alias)
        if rows.count() > (rows.filter(MADE_BY_MIGRATE[label]).count() if label in MADE_BY_MIGRATE else 0):
            raise UserError(
                f"The database is not empty (it has {table._meta.verbose_name_plural}), and nothing is overwritten. "
                "Use a new OVERREAD_HOME, or on Postgres a new database."
            )


@contextmanager
def filling(connection: BaseDatabaseWrapper, migrations: Collection[str]) -> Iterator[None]:
    """A transaction on the empty database, with its tables as these migrations leave them. Migrate afterwards."""
    is_current = all(leaf in map(_node, migrations) for leaf in MigrationLoader(None).graph.leaf_nodes())
    if is_current:
        call_command("migrate", verbosity=0)
    else:
        migrate_to(connection, migrations)
    with transaction.atomic():
        versions.remove_triggers()  # One new version of everything is quicker than one for each row.
        yield
        if is_current:
            versions.after_migrating()


def migrate_to(connection: BaseDatabaseWrapper, migrations: Collection[str]) -> None:
    """Takes an empty database back or forth, until exactly these are applied."""
    for backwards in (True, False):
        executor = MigrationExecutor(connection)
        in_order = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        applied = executor.loader.applied_migrations
        plan = [
            (step, backwards)
            for step, _ in (reversed(in_order) if backwards else in_order)
            if ((step.app_label, step.name) in applied) == backwards and (str(step) in migrations) != backwards
        ]
        if plan:
            versions.remove_triggers()
            executor.migrate(None, plan)


def _node(migration: str) -> tuple[str, str]:
    app, _, name = migration.partition(".")
    return app, name

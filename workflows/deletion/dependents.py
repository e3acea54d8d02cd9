"""All rows that cannot stand without some others, found from the foreign keys, so that no new table is forgotten.

Django's own collector stops at a PROTECT key, and loads whole objects. This one goes on, and holds only ids.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeVar

from django.db import connection, models
from django.db.models import Model, QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete

from storage.batching import batches

Row = TypeVar("Row", bound=Model)
IDS_PER_QUERY = 10_000


class Dependents:
    def __init__(self, *roots: QuerySet[Any]) -> None:
        self._ids: dict[type[Model], set[Any]] = defaultdict(set)
        self.add(*roots)

    def add(self, *roots: QuerySet[Any]) -> None:
        waiting = list(roots)
        while waiting:
            rows = waiting.pop()
            new = set(rows.order_by().values_list("pk", flat=True)) - self._ids[rows.model]
            self._ids[rows.model] |= new
            for batch in batches(new, IDS_PER_QUERY):
                waiting += [parent._base_manager.filter(pk__in=batch) for parent in rows.model._meta.parents]
                waiting += [referring for referring, _ in _referring(rows.model, batch, nullable=False)]

    def count(self, model: type[Model]) -> int:
        return len(self._ids.get(model, ()))

    def ids(self, model: type[Model]) -> set[Any]:
        return set(self._ids.get(model, ()))

    def parts(self, model: type[Row]) -> Iterator[QuerySet[Row]]:
        """Its rows, in querysets that are small enough for one statement."""
        return (model._base_manager.filter(pk__in=batch) for batch in batches(self.ids(model), IDS_PER_QUERY))

    def values(self, model: type[Model], field: str) -> set[Any]:
        return {value for part in self.parts(model) for value in part.values_list(field, flat=True)} - {None}

    def delete(self) -> None:
        """Within the caller's transaction, at whose end foreign keys are checked."""
        quote = connection.ops.quote_name
        for model, ids in self._ids.items():
            for batch in batches(ids, IDS_PER_QUERY):
                with connection.cursor() as cursor:
                    table, key = quote(model._meta.db_table), quote(str(model._meta.pk.column))
                    cursor.execute(f"DELETE FROM {table} WHERE {key} IN ({', '.join(['%s'] * len(batch))})", batch)
        for model, ids in self._ids.items():
            for batch in batches(ids, IDS_PER_QUERY):
                for referring, field in _referring(model, batch, nullable=True):
                    referring.update(**{field: None})


def _referring(model: type[Model], ids: list[Any], nullable: bool) -> Iterator[tuple[QuerySet[Any], str]]:
    """The rows that refer to these, with the field: those that may forget them, or those that may not."""
    relation: Any
    for relation in get_candidate_relations_to_delete(model._meta):
        if (relation.on_delete is models.SET_NULL) == nullable and relation.related_model._meta.managed:
            name = relation.field.name
            yield relation.related_model._base_manager.filter(**{f"{name}__in": ids}), name

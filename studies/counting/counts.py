"""Stored counts: pages read them in place of counting rows, and the database's triggers keep them exact.

A table is declared as `Counted` in a module named `counted`. triggers.py installs what that takes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Model, QuerySet

TABLE = "studies_stored_count"
TOTAL, STAMP = "total", "stamp"
DATASET_OF_STUDY = "(SELECT dataset_id FROM studies_study WHERE id = r.study_id)"

declared: list["Counted"] = []


@dataclass(frozen=True)
class Each:
    """Counts every entry `e` of a JSON column. An object's has `e.key` and `e.value`; a list's has `e.value`."""

    column: str
    value: str
    of_list: bool = False

    def entries(self) -> str:
        if connection.vendor == "sqlite":
            return f"json_each(r.{self.column}) e"
        return f"{'jsonb_array_elements_text' if self.of_list else 'jsonb_each_text'}(r.{self.column}) e"


class Counts(defaultdict[str, Counter[str]]):
    """One owner's rows, by facet and value."""

    def __init__(self) -> None:
        super().__init__(Counter)

    @property
    def total(self) -> int:
        return self[TOTAL][""]

    @property
    def stamp(self) -> int:
        """A sum of random numbers, one for each write: while it stands, no row has come, gone or changed."""
        return self[STAMP][""]


@dataclass(frozen=True)
class Counted:
    """`owner` and the facets are SQL on the row `r`. A row whose value is null is not counted in that facet."""

    model: type[Model]
    owner: str
    facets: Mapping[str, str | Each] = field(default_factory=dict)

    def __post_init__(self) -> None:
        declared.append(self)

    @property
    def table(self) -> str:
        return self.model._meta.db_table

    def of(self, owner: Model, without: QuerySet[Any] | None = None) -> Counts:
        return self.of_each([owner], without)[owner.pk]

    def of_each(self, owners: Iterable[Model], without: QuerySet[Any] | None = None) -> dict[int, Counts]:
        """By the owner's id. The rows `without`, which should be few, are counted now and taken off."""
        found = {owner.pk: Counts() for owner in owners}
        if not found:
            return found
        start, parts = "", f"SELECT owner, facet, value, number FROM {TABLE} WHERE counted = '{self.table}'"
        parameters: tuple[Any, ...] = ()
        with suppress(EmptyResultSet):
            if without is not None:
                rows, parameters = without.order_by().query.sql_with_params()
                start, parts = f"WITH hidden AS ({rows})", f"{parts} UNION ALL {self.contributions('hidden', -1)}"
        with connection.cursor() as cursor:
            cursor.execute(
                f"{start} SELECT owner, facet, value, SUM(number) FROM ({parts}) AS parts "
                f"WHERE owner IN ({', '.join(['%s'] * len(found))}) AND value IS NOT NULL "
                "GROUP BY 1, 2, 3 HAVING SUM(number) <> 0 ORDER BY 3",
                [*parameters, *found],
            )
            for owner, facet, value, number in cursor.fetchall():
                found[owner][facet][value] = int(number)
        return found

    def contributions(self, rows: str, sign: int) -> str:
        """A query for what each of the rows adds: owner, facet, value, number."""
        selects = []
        for name, facet in {TOTAL: "''", **self.facets}.items():
            value, entries = (facet.value, f", {facet.entries()}") if isinstance(facet, Each) else (facet, "")
            selects.append(
                f"SELECT {self.owner} AS owner, '{name}' AS facet, CAST({value} AS TEXT) AS value, {sign} AS number "
                f"FROM {rows} r{entries}"
            )
        return " UNION ALL ".join(selects)

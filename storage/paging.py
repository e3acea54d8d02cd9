"""Keyset paging: a page is found by the row before it, so the last costs what the first does and nothing is counted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, TypeVar

from django.core import signing
from django.db import connection, transaction
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

Row = TypeVar("Row")
Stored = TypeVar("Stored", bound=Model)

MOST_COUNTED = 1000


@dataclass(frozen=True)
class Page(Generic[Row]):
    """`previous` and `next` are the values of `?page=` that lead there, or empty. `pager.html` shows them."""

    rows: list[Row]
    previous: str = ""
    next: str = ""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class CappedCount:
    """A count that stopped early if there were many."""

    count: int
    more: bool = False

    def __str__(self) -> str:
        return f"over {self.count:,}" if self.more else f"{self.count:,}"


def tally(rows: QuerySet[Any], most: int = MOST_COUNTED) -> CappedCount:
    count = rows.order_by().values("pk")[: most + 1].count()
    return CappedCount(min(count, most), count > most)


def page_of(request: HttpRequest, rows: QuerySet[Stored], size: int = 50, any_of: Sequence[Q] = ()) -> Page[Stored]:
    """The page that `?page=` names, in the queryset's order, with ties broken by the primary key.

    Order by names of fields or annotations that are never null, and index them in that order. Their values travel
    in the link, so they must identify nobody. A link that is damaged or leads past the end gives the first page.

    A row must meet `any_of` the conditions, if there are some. Unlike the terms of an OR, each can use its own index.
    """
    order = _order_of(rows)
    signer = signing.Signer(salt=f"page of {rows.model._meta.label} by {order}")

    def link(backwards: bool, row: Stored) -> str:
        values = (reduce(getattr, name.lstrip("-").split("__"), row) for name in order)
        return signer.sign_object([backwards, [str(getattr(value, "pk", value)) for value in values]])

    try:
        backwards, edge = signer.unsign_object(request.GET.get("page", ""))
    except signing.BadSignature:
        backwards, edge = False, None

    if backwards:
        found = _following(rows, [_reversed(name) for name in order], edge, size + 1, any_of)
        if len(found) > size:
            return Page(found[size - 1 :: -1], link(True, found[size - 1]), link(False, found[0]))
    elif edge and (found := _following(rows, order, edge, size + 1, any_of)):
        return Page(found[:size], link(True, found[0]), link(False, found[size - 1]) if len(found) > size else "")
    found = _first(rows.order_by(*order), size + 1, any_of)
    return Page(found[:size], "", link(False, found[size - 1]) if len(found) > size else "")


def page_of_list(request: HttpRequest, rows: Sequence[Row], size: int = 50) -> Page[Row]:
    """For rows that are in memory already. Here `?page=` is a number."""
    asked, last = request.GET.get("page", ""), -(-len(rows) // size)
    number = int(asked) if asked.isdecimal() and len(asked) < 10 and 1 <= int(asked) <= last else 1
    previous, following = (str(other) if 1 <= other <= last else "" for other in (number - 1, number + 1))
    return Page(list(rows[(number - 1) * size : number * size]), previous, following)


def _order_of(rows: QuerySet[Any]) -> list[str]:
    order = [str(name) for name in rows.query.order_by or rows.model._meta.ordering or ["pk"]]
    if order[-1].lstrip("-") in ("pk", "id"):
        return order
    return [*order, "-pk" if order[-1].startswith("-") else "pk"]


def _reversed(name: str) -> str:
    return name[1:] if name.startswith("-") else f"-{name}"


@contextmanager
def _planned_for_a_few_rows() -> Iterator[None]:
    """Postgres does not carry `id > edge` across a join, so merging would read the other table from its start.

    Nor is a page worth the start of parallel workers.
    """
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_mergejoin = off; SET LOCAL max_parallel_workers_per_gather = 0")
        yield


@_planned_for_a_few_rows()
def _following(
    rows: QuerySet[Stored], order: list[str], edge: list[str], wanted: int, any_of: Sequence[Q]
) -> list[Stored]:
    """One query for each column, last first, until the page is full. Unlike an OR, each is one range of an index."""
    names = [name.lstrip("-") for name in order]
    found: list[Stored] = []
    for column in reversed(range(len(order))):
        tied = dict(zip(names[:column], edge, strict=False))
        beyond = {f"{names[column]}__{'lt' if order[column].startswith('-') else 'gt'}": edge[column]}
        found += _first(rows.filter(**tied, **beyond).order_by(*order), wanted - len(found), any_of)
        if len(found) == wanted:
            break
    return found


def _first(rows: QuerySet[Stored], wanted: int, any_of: Sequence[Q]) -> list[Stored]:
    if any_of:
        rows = rows.filter(
            pk__in={pk for one in any_of for pk in rows.filter(one).values_list("pk", flat=True)[:wanted]}
        )
    return list(rows[:wanted])

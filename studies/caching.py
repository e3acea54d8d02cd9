"""Counts and figures stay in Django's cache, under the versions of the rows that they rest on."""

import functools
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from django.conf import settings
from django.core.cache import cache
from django.db.models import Count, Model, QuerySet
from django.forms import model_to_dict
from django.http import HttpRequest

from accounts.models import User
from storage.disk_cache import cache_key
from studies.access import blindings_of
from studies.findings.store import site_vocabulary
from studies.models import Dataset, LabelSet
from studies.versions import Owner, versions_of

T = TypeVar("T")
Row = TypeVar("Row", bound=Model)


def cached(depends_on: Sequence[object], compute: Callable[[], T]) -> T:
    """Take `depends_on` before reading anything else, so that a write in between cannot leave old figures standing."""
    key = cache_key(repr(depends_on), _code_version())
    with suppress(OSError, zlib.error):  # With a full disk or a torn file the page is slow, but there.
        if (found := cache.get(key)) is not None:
            return found
    value = compute()
    with suppress(OSError):
        cache.set(key, value)
    return value


def cached_for_each(name: str, owners: Iterable[Row], compute: Callable[[Row], T]) -> dict[int, T]:
    """By the owner's id. `compute` may read only the rows that the owner's version covers."""
    owners = list(owners)
    return {
        owner.pk: cached([name, version], functools.partial(compute, owner))
        for owner, version in zip(owners, versions_of(owners), strict=True)
    }


def count_by(rows: QuerySet[Any], *columns: Any) -> Counter[Any]:
    """Rows by their value in one column, or by the tuple of their values in several."""
    groups = rows.order_by().values_list(*columns).annotate(number=Count("*"))
    return Counter({tuple(key) if len(key) > 1 else key[0]: number for *key, number in groups})


def cached_count_by(
    owner: Owner, rows: QuerySet[Any], *columns: Any, hidden: QuerySet[Any] | None = None, study: str = "study"
) -> Counter[Any]:
    """Of an owner's rows. Users share the counts, so the few studies `hidden` from one are counted and taken off."""
    counts = cached([versions_of([owner]), rows.query.sql_with_params(), columns], lambda: count_by(rows, *columns))
    return counts if hidden is None else counts - count_by(rows.filter(**{f"{study}__in": hidden}), *columns)


def state_of(dataset: Dataset, label_sets: Iterable[LabelSet], user: User | None = None) -> list[object]:
    """Changes with the dataset's studies, these label sets, the vocabulary, and what the user is blinded to."""
    owners: list[Model] = [dataset, *label_sets]
    blinded = blindings_of(user).values_list("study", flat=True) if user else []
    return [versions_of(owners), list(map(model_to_dict, owners)), site_vocabulary().digest, sorted(set(blinded))]


def choices_in(request: HttpRequest) -> list[object]:
    """The address, but for the page of a list and the format of a table."""
    return [request.path, sorted(pair for pair in request.GET.lists() if pair[0] not in ("page", "csv", "latex"))]


@functools.cache
def _code_version() -> float:
    return max(
        file.stat().st_mtime for app in settings.OVERREAD_APPS for file in (settings.BASE_DIR / app).rglob("*.py")
    )

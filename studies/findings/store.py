"""The site's vocabulary. Code that knows Django reads it here, and hands it to code that does not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from functools import cache
from typing import Any

from django.db import connection
from django.http import HttpRequest, HttpResponse

from studies.findings import BUILT_IN, NO_FINDING, Vocabulary, targets_first
from studies.findings.models import SiteFinding


def _read_table() -> Vocabulary:
    stored = {row.slug: row.as_finding() for row in SiteFinding.objects.all()}
    return Vocabulary(tuple(({finding.slug: finding for finding in BUILT_IN} | stored).values()))


_source: ContextVar[Callable[[], Vocabulary]] = ContextVar("vocabulary", default=_read_table)


def site_vocabulary() -> Vocabulary:
    """The built-in findings, then the site's own. It costs a query a call, or one for a whole request."""
    return _source.get()()


def finding_choices() -> list[tuple[str, str]]:
    """For a form's field, which takes the function itself and so sees a finding as soon as it is added."""
    vocabulary = site_vocabulary()
    return vocabulary.choices(targets_first(vocabulary.slugs))


def statable_choices() -> list[tuple[str, str]]:
    return [choice for choice in finding_choices() if choice[0] != NO_FINDING]


@contextmanager
def vocabulary_from(source: Callable[[], Vocabulary]) -> Iterator[None]:
    token = _source.set(cache(source))
    try:
        yield
    finally:
        _source.reset(token)


def one_vocabulary_per_request(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        with vocabulary_from(_read_table):
            return respond(request)

    return middleware


def store_built_in(**_: Any) -> None:
    """After every `migrate`, so that a release can bring findings, and improve those that the site has not edited."""
    if SiteFinding._meta.db_table not in connection.introspection.table_names():
        return
    edited = set(SiteFinding.objects.exclude(edited=None).values_list("slug", flat=True))
    SiteFinding.objects.bulk_create(
        [SiteFinding(**asdict(finding)) for finding in BUILT_IN if finding.slug not in edited],
        update_conflicts=True,
        unique_fields=["slug"],
        update_fields=["name", "code", "grades", "sides", "parent", "urgency"],
    )

"""Parts of pages, and the studies behind a count, as they were last computed from the same rows."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

from django.http import HttpRequest
from django.middleware.csrf import get_token
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from studies.counting.remembering import key_of, remembered


def remembered_html(
    request: HttpRequest, template: str, depends_on: Sequence[object], context: Callable[[], dict[str, Any]]
) -> SafeString:
    """Users share it, so the template must not look at who asks. Only the CSRF token is each one's own."""
    depends_on = [template, *depends_on]
    stand_in = key_of(depends_on)

    def render() -> bytes:
        return render_to_string(template, context() | {"csrf_token": stand_in}, request).encode()

    return mark_safe(remembered(depends_on, render).decode().replace(stand_in, get_token(request)))


def remembered_ids(depends_on: list[object], find: Callable[[], Sequence[int]]) -> Sequence[int]:
    return memoryview(remembered(depends_on, lambda: array("q", find()).tobytes())).cast("q")


def choices_in(request: HttpRequest) -> list[object]:
    """The address, but for the page of a list."""
    return [request.path, sorted(pair for pair in request.GET.lists() if pair[0] != "page")]

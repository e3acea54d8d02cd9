"""Results as cards, for the user who asks. Their figures are cached until their label sets change."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.template.loader import render_to_string

from accounts.roles import UserRequest
from studies.access import open_studies
from studies.caching import cached, state_of
from studies.models import LabelSet, Study


def card(
    request: UserRequest,
    name: str,
    label_sets: Sequence[LabelSet],
    panel: Callable[[QuerySet[Study]], dict[str, Any]],
    choices: object = None,
) -> str:
    """`choices` is whatever else the panel depends on."""
    depends_on = [name, choices, state_of(label_sets[0].dataset, label_sets, request.user)]
    figures = cached(depends_on, lambda: panel(open_studies(request.user)))
    return render_to_string(f"references/{name}_card.html", figures, request)

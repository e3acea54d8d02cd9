"""Results as cards, for the user who asks. Each is computed when its label sets have changed, and remembered."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet

from accounts.roles import UserRequest
from evaluation.remembered import remembered_html
from studies.access import open_studies
from studies.counting.remembering import state_of
from studies.models import LabelSet, Study


def card(
    request: UserRequest,
    name: str,
    label_sets: Sequence[LabelSet],
    panel: Callable[[QuerySet[Study]], dict[str, Any]],
    choices: object = None,
) -> str:
    """`choices` is whatever else the panel depends on."""
    depends_on = [choices, *state_of(label_sets[0].dataset, label_sets, request.user)]
    return remembered_html(
        request, f"references/{name}_card.html", depends_on, lambda: panel(open_studies(request.user))
    )

"""What the pages of results have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from accounts.roles import Role, UserRequest, View, role_required
from errors import UserError
from evaluation.estimates import Estimate
from evaluation.reports.choices import label_sets_to_judge_by
from studies.access import blinded_count, dataset_or_404
from studies.models import Dataset

MANY_STUDIES = 20_000
"""From here on, figures that are not cached take over a second. So they fill in behind their page."""


def results_view(tab: str) -> Callable[[Callable[[UserRequest, Dataset], HttpResponse]], View]:
    """For researchers, about one dataset. A choice that cannot work is answered in words."""

    def decorate(view: Callable[[UserRequest, Dataset], HttpResponse]) -> View:
        @role_required(Role.RESEARCHER)
        @wraps(view)
        def checked(request: UserRequest, dataset_id: int) -> HttpResponse:
            dataset = dataset_or_404(request.user, dataset_id)
            try:
                return view(request, dataset)
            except UserError as error:
                context = {"dataset": dataset, "tab": tab, "problem": error}
                return render(request, "references/page.html", context, status=422)

        return checked

    return decorate


def render_results(
    request: UserRequest, template: str, dataset: Dataset, results: Callable[[], dict[str, Any]], **context: Any
) -> HttpResponse:
    """The page keeps its form when the results cannot be computed, so that the choice can be mended."""
    blinded = blinded_count(request.user, dataset)
    context["fills_in"] = not request.headers.get("HX-Request") and dataset.studies.all()[MANY_STUDIES:].exists()
    try:
        context |= {} if context["fills_in"] else results()
    except UserError as error:
        context["problem"] = error
    can_choose = label_sets_to_judge_by(dataset).count() >= 2
    return render(request, template, {"dataset": dataset, "blinded": blinded, "can_choose": can_choose, **context})


def estimate_columns(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def estimate_cells(estimate: Estimate) -> list[object]:
    return ["undefined" if estimate.value is None else estimate.value, estimate.low, estimate.high]

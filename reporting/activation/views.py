from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from evaluation.calibration.requests import CalibrationRequest
from inference.models import ReportModel, current_activation
from inference.registry import models_for, models_offered_to
from jobs import lifecycle
from jobs.models import Queue, Worker
from reporting.activation.requests import LONGEST_REASON, ActivationRequest, refuse_if_changed, undo
from reporting.drafting import waiting
from reporting.drafting.shadows import score_of
from storage.paging import page_of, tally
from studies.access import blindings_of, dataset_or_404, datasets_for
from studies.models import Dataset


class ChangeForm(forms.Form):
    seen = forms.IntegerField(required=False, widget=forms.HiddenInput)
    """The activation that held when the page was made."""
    reason = forms.CharField(required=False, max_length=LONGEST_REASON, widget=forms.Textarea({"rows": 2}))


@role_required(Role.RESEARCHER)
def overview(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    activation = current_activation(dataset)
    context = {
        "dataset": dataset,
        "activation": activation,
        "model": activation and activation.model,
        "models": models_offered_to(request.user).exclude(backbone="").exclude(activations=activation or 0),
        "shadows": [score_of(each, request.user) for each in dataset.shadows.select_related("model")],
        "new": tally(waiting.new_studies(dataset)),
        "failed": tally(waiting.failed(dataset)),
        "withheld": blindings_of(request.user).exists(),  # The stored figures may come from any dataset.
        "has_worker": bool(Worker.objects.serving(Queue.DRAFTS)),
        "page": page_of(request, dataset.activations.select_related("model", "created_by", "undone_by"), 20),
    }
    return render(request, "drafting/overview.html", context)


@role_required(Role.RESEARCHER)
def activation(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset, name = dataset_or_404(request.user, dataset_id), request.GET.get("model", "").replace("\0", "")
    if not name:
        return redirect("drafting:overview", dataset.pk)
    model = get_object_or_404(models_for(request.user), name=name)
    if request.method != "POST":
        return render(request, "drafting/activation.html", _comparison(request, dataset, model))
    form, problem = ChangeForm(request.POST), ""
    try:
        if form.is_valid():
            with transaction.atomic():
                refuse_if_changed(dataset, form.cleaned_data["seen"])
            ActivationRequest(dataset=dataset, model=model, reason=form.cleaned_data["reason"]).submit(request.user)
            messages.success(request, f"{model} now drafts the new studies of {dataset}.")
            _calibrate_if_need_be(request, model, dataset)
            return redirect("drafting:overview", dataset.pk)
    except UserError as error:
        problem = str(error)
    context = _comparison(request, dataset, model) | {"form": form, "problem": problem}
    return render(request, "drafting/activation.html", context, status=422)


@require_POST
@role_required(Role.RESEARCHER)
def change(request: UserRequest, dataset_id: int, undoing: bool) -> HttpResponse:
    """Undoes the latest choice, or goes on without drafts."""
    dataset, form = dataset_or_404(request.user, dataset_id), ChangeForm(request.POST)
    try:
        with transaction.atomic():
            refuse_if_changed(dataset, form.cleaned_data["seen"] if form.is_valid() else 0)
            if undoing:
                undo(dataset, request.user)
            else:
                ActivationRequest(dataset=dataset).submit(request.user)
        messages.success(request, "The choice is undone." if undoing else "New studies now come without a draft.")
    except UserError as error:
        messages.error(request, str(error))
    return redirect("drafting:overview", dataset.pk)


def _comparison(request: UserRequest, dataset: Dataset, model: ReportModel) -> dict[str, Any]:
    from reporting.activation.comparison import comparison_of

    former = current_activation(dataset)
    current = former.model if former and former.model != model else None
    judged_on = model.dataset if model.dataset and model.dataset in datasets_for(request.user) else dataset
    query = {"dataset": judged_on.name, "baseline": (current or model).name, "models": model.name if current else ""}
    return {
        "dataset": dataset,
        "model": model,
        "former": former,
        "current": current,
        "comparison": comparison_of(model, current, dataset, request.user),
        "evaluate_url": reverse("admin:launch", args=["evaluate"], query=query),
        "new": tally(waiting.new_studies(dataset)),
        "form": ChangeForm(),
    }


def _calibrate_if_need_be(request: UserRequest, model: ReportModel, dataset: Dataset) -> None:
    if model.endpoint or model.calibrations.exists():
        return
    try:
        lifecycle.create_unless_active(
            CalibrationRequest.first(model, dataset).plan(), dataset_name=dataset.name, user=request.user
        )
        messages.info(request, "It is being calibrated, and suggests nothing until that is done.")
    except UserError as error:
        messages.warning(request, f"It suggests nothing until it is calibrated. {error}")


app_name = "drafting"
urlpatterns = [
    path("datasets/<int:dataset_id>/drafting/", overview, name="overview"),
    path("datasets/<int:dataset_id>/drafting/activate/", activation, name="activate"),
    path("datasets/<int:dataset_id>/drafting/undo/", change, {"undoing": True}, name="undo"),
    path("datasets/<int:dataset_id>/drafting/by-hand/", change, {"undoing": False}, name="by_hand"),
]

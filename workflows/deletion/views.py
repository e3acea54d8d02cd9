from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from inference.detectors.stored import detectors_for
from inference.registry import models_for
from studies.access import dataset_or_404, datasets_for
from studies.models import Dataset, LabelSet
from workflows.deletion.deleting import Deletable, delete, foresee_deletion
from workflows.deletion.requests import DatasetDeletionRequest


@role_required(Role.RESEARCHER)
def dataset(request: UserRequest, dataset_id: int) -> HttpResponse:
    return _confirm(request, dataset_or_404(request.user, dataset_id))


@role_required(Role.RESEARCHER)
def label_set(request: UserRequest, label_set_id: int) -> HttpResponse:
    target = get_object_or_404(LabelSet, pk=label_set_id, dataset__in=datasets_for(request.user))
    return _confirm(request, target, reverse("labels:list", args=[target.dataset_id]))


@role_required(Role.RESEARCHER)
def model(request: UserRequest, model_id: int) -> HttpResponse:
    return _confirm(request, get_object_or_404(models_for(request.user), pk=model_id), reverse("inference:models"))


@role_required(Role.RESEARCHER)
def detector(request: UserRequest, detector_id: int) -> HttpResponse:
    return _confirm(request, get_object_or_404(detectors_for(request.user), pk=detector_id), reverse("detectors:list"))


def _confirm(request: UserRequest, target: Deletable, afterwards: str = "") -> HttpResponse:
    error = ""
    if request.method == "POST":
        try:
            if request.POST.get("name", "").split() != target.name.split():
                raise UserError("That is not its name, so nothing was deleted.")
            if isinstance(target, Dataset):
                return redirect(DatasetDeletionRequest(name=target.name).submit(request.user))
            messages.success(request, f"Deleted {delete(target, request.user).title}.")
            return redirect(afterwards)
        except UserError as refusal:
            error = str(refusal)
    context = {"deletion": foresee_deletion(target, request.user), "error": error}
    return render(request, "deletion/confirm.html", context, status=422 if error else 200)


app_name = "deletion"
urlpatterns = [
    path("datasets/<int:dataset_id>/delete/", dataset, name="dataset"),
    path("label-sets/<int:label_set_id>/delete/", label_set, name="label_set"),
    path("models/<int:model_id>/delete/", model, name="model"),
    path("detectors/<int:detector_id>/delete/", detector, name="detector"),
]

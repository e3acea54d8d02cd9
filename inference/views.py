from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.text import slugify

from accounts.roles import Role, UserRequest, role_required
from inference.detectors.stored import detectors_for
from inference.model_card import exported_zip
from inference.models import active_model
from inference.registry import drafts_for, models_for, models_offered_to
from storage.paging import page_of
from studies.access import blindings_of, datasets_for, identities_for, is_blinded_in, open_studies, open_study_or_404
from studies.caching import cached_count_by, cached_for_each
from studies.models import Conflict, SignedText, Source
from studies.reports.versions import current_versions
from studies.tables.writing import download

DRAFTS_PER_PAGE = 15


@role_required(Role.RESEARCHER)
def model_list(request: UserRequest) -> HttpResponse:
    models = models_offered_to(request.user).select_related("dataset", "parent")
    return render(request, "models/list.html", {"page": page_of(request, models)})


@role_required(Role.RESEARCHER)
def model_page(request: UserRequest, model_id: int) -> HttpResponse:
    model = get_object_or_404(models_for(request.user), pk=model_id)
    drafts = drafts_for(request.user).filter(model=model).prefetch_related("study__frontal_image").order_by("study_id")
    hidden, ancestry = blindings_of(request.user).values("study"), model.ancestry()
    counts = cached_count_by(model, model.drafts.all(), "study__dataset", hidden=hidden)
    fitted = cached_for_each("fitted patients", ancestry, lambda each: each.fitted_patients.count())
    counted_on = [model.dataset_id, *model.calibrations.values_list("dataset", flat=True)]
    counted_on += model.detector.datasets.values_list("pk", flat=True) if model.detector else []
    context: dict[str, Any] = {
        "model": model,
        "detector": detectors_for(request.user).filter(guided_models=model).first(),
        "ancestry": [(each, fitted[each.pk]) for each in reversed(ancestry)],
        "open_models": models_for(request.user).filter(pk__in=[each.pk for each in ancestry]),
        "withheld": blindings_of(request.user).filter(study__dataset__in=counted_on).exists(),
        "draft_count": sum(counts[dataset.pk] for dataset in datasets_for(request.user)),
        "page": page_of(request, drafts, DRAFTS_PER_PAGE),
    }
    chosen_by = datasets_for(request.user).filter(activations__model=model).distinct()
    context["drafting"] = [dataset for dataset in chosen_by if active_model(dataset) == model]
    return render(request, "models/model.html", context)


@role_required(Role.RESEARCHER)
def adapter(request: UserRequest, model_id: int) -> HttpResponse:
    model = get_object_or_404(models_for(request.user).filter(guidance="").exclude(adapter=""), pk=model_id)
    if any(each.dataset and is_blinded_in(request.user, each.dataset.name) for each in model.ancestry()):
        raise PermissionDenied("Its card holds figures of a dataset that you are reading. Lock your answers first.")
    return download(exported_zip(model), f"{slugify(model.name) or 'adapter'}.zip", "application/zip")


@role_required(*Role)
def study_page(request: UserRequest, study_id: int) -> HttpResponse:
    study = open_study_or_404(request.user, study_id)
    drafts = drafts_for(request.user).filter(study=study).select_related("model").order_by("-model", "-pk")
    if chosen := [number for number in request.GET.getlist("models") if number.isdecimal()]:
        drafts = drafts.filter(model__in=chosen)
    siblings = open_studies(request.user).filter(dataset=study.dataset).order_by("pk")
    if drafts:
        siblings = siblings.filter(drafts__model=drafts[0].model)
    versions = list(study.report_versions.all())
    current = current_versions(versions)
    context = {
        "study": study,
        "identity": identities_for(request.user).filter(study=study).first(),
        "conflict": Conflict.objects.disputing([study]).get(study.pk),
        "versions": [(version, version in current) for version in versions],
        "drafts": drafts,
        "signed": SignedText.objects.filter(study=study).first(),
        "label_rows": study.labels.exclude(label_set__source=Source.MODEL)
        .select_related("label_set")
        .order_by("-label_set__source", "label_set__name"),
        "previous": siblings.filter(pk__lt=study.pk).last(),
        "next": siblings.filter(pk__gt=study.pk).first(),
    }
    return render(request, "studies/study.html", context)


app_name = "inference"
urlpatterns = [
    path("models/", model_list, name="models"),
    path("models/<int:model_id>/", model_page, name="model"),
    path("models/<int:model_id>/adapter.zip", adapter, name="adapter"),
    path("studies/<int:study_id>/", study_page, name="study"),
]

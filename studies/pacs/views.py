"""Searching the PACS for a dataset. Searches are posted, so that no name ends up in an address or a server's log.

Researchers pull without seeing who the patients are. Clinicians see that, and may pull into a clinical dataset.
"""

from collections.abc import Callable
from dataclasses import fields
from datetime import timedelta
from itertools import islice
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, holds, role_required
from errors import EndpointError, UserError
from studies.access import dataset_or_404
from studies.models import Dataset
from studies.pacs.endpoint import NO_PACS, configured_pacs
from studies.pacs.feeding import MOST_MINUTES, schedule_pulls, stop_pulls
from studies.pacs.models import Schedule
from studies.pacs.requests import PullRequest, latest_pulls
from studies.pacs.search import RADIOGRAPHS, Search
from studies.patients.claims import Claim
from studies.patients.registry import Registry

IDENTIFYING = ("patient_name", "patient_id", "accession")
ROWS = 50
DAYS_AT_FIRST = 7


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))


class SearchForm(forms.Form):
    since = _day("From")
    until = _day("To")
    modalities = forms.CharField(initial=" ".join(RADIOGRAPHS), max_length=60, widget=forms.TextInput({"size": 8}))
    description = forms.CharField(label="Description has", required=False, max_length=64)
    patient_name = forms.CharField(label="Name starts with", required=False, max_length=64)
    patient_id = forms.CharField(required=False, max_length=64, widget=forms.TextInput({"size": 12}))
    accession = forms.CharField(required=False, max_length=64, widget=forms.TextInput({"size": 12}))

    def __init__(self, *args: Any, sees_names: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not sees_names:
            for name in IDENTIFYING:
                del self.fields[name]

    def clean_modalities(self) -> list[str]:
        return str(self.cleaned_data["modalities"]).upper().replace(",", " ").split()

    def search(self) -> Search:
        if not self.is_valid():
            raise UserError("The search has a mistake, which is marked below.")
        return Search(
            **{field.name: self.cleaned_data[field.name] for field in fields(Search) if field.name in self.fields}
        )


@role_required(Role.RESEARCHER, Role.CLINICIAN)
def pacs_page(request: UserRequest, dataset_id: int) -> HttpResponse:
    since = timezone.localdate() - timedelta(DAYS_AT_FIRST)
    form = SearchForm(initial={"since": since}, sees_names=request.user.is_clinician)
    return _page(request, _dataset_or_404(request, dataset_id), form)


@role_required(Role.RESEARCHER, Role.CLINICIAN)
def pulls(request: UserRequest, dataset_id: int) -> HttpResponse:
    return render(request, "pacs/pulls.html", _pulls(request, _dataset_or_404(request, dataset_id)))


@never_cache
@require_POST
@role_required(Role.RESEARCHER, Role.CLINICIAN)
def results(request: UserRequest, dataset_id: int) -> HttpResponse:
    def show(dataset: Dataset, form: SearchForm, search: Search) -> HttpResponse:
        start = _number(request, "start")
        search.require_bounds()
        found = list(islice(search.results(configured_pacs(someone_waits=True)), start, start + ROWS + 1))
        keys = [listed.key for listed in found]
        had = set(dataset.receipts.filter(study_key__in=keys).values_list("study_key", flat=True))
        claims = {listed.key: Claim.of(listed.identifiers) for listed in found}
        registry = Registry(dataset, list(claims.values()))
        context = {
            "rows": [(one, one.key in had, registry.is_withdrawn(claims[one.key])) for one in found[:ROWS]],
            "searched": True,
            "start": start,
            "previous": max(0, start - ROWS),
            "next": start + ROWS if len(found) > ROWS else 0,
        }
        return _page(request, dataset, form, **context)

    return _with_search(request, dataset_id, show)


@require_POST
@role_required(Role.RESEARCHER, Role.CLINICIAN)
def pull(request: UserRequest, dataset_id: int) -> HttpResponse:
    def start(dataset: Dataset, form: SearchForm, search: Search) -> HttpResponse:
        chosen = [] if "all" in request.POST else [key for key in request.POST.getlist("study") if key.isprintable()]
        if not (chosen or "all" in request.POST):
            raise UserError("No study was ticked. Search again, and tick those to pull.")
        PullRequest(dataset=dataset, search=search.as_json(), only=chosen).submit(request.user)
        return redirect("pacs:search", dataset.pk)

    return _with_search(request, dataset_id, start)


@require_POST
@role_required(Role.RESEARCHER)
def schedule(request: UserRequest, dataset_id: int) -> HttpResponse:
    def start(dataset: Dataset, form: SearchForm, search: Search) -> HttpResponse:
        schedule_pulls(dataset, search, _number(request, "minutes"), request.user)
        return redirect("pacs:search", dataset.pk)

    return _with_search(request, dataset_id, start)


@require_POST
@role_required(Role.RESEARCHER)
def stop(request: UserRequest, dataset_id: int) -> HttpResponse:
    try:
        stop_pulls(_dataset_or_404(request, dataset_id))
        messages.success(request, "New studies are no longer pulled.")
    except UserError as error:
        messages.warning(request, str(error))
    return redirect("pacs:search", dataset_id)


def _dataset_or_404(request: UserRequest, dataset_id: int) -> Dataset:
    dataset = dataset_or_404(request.user, dataset_id)
    if not (dataset.clinical or holds(request.user, Role.RESEARCHER)):
        raise PermissionDenied("Clinicians pull into datasets for clinical use. This one is for research.")
    return dataset


def _with_search(
    request: UserRequest, dataset_id: int, act: Callable[[Dataset, SearchForm, Search], HttpResponse]
) -> HttpResponse:
    """What goes wrong is shown above the search, which keeps what was typed."""
    dataset, form = _dataset_or_404(request, dataset_id), SearchForm(request.POST, sees_names=request.user.is_clinician)
    try:
        return act(dataset, form, form.search())
    except (UserError, EndpointError) as error:
        return _page(request, dataset, form, error=str(error))


def _page(request: UserRequest, dataset: Dataset, form: SearchForm, **more: Any) -> HttpResponse:
    context = _pulls(request, dataset) | {"form": form, "most_minutes": MOST_MINUTES, **more}
    context["closed"] = "" if settings.PACS_URL else NO_PACS
    return render(request, "pacs/search.html", context, status=422 if "error" in more else 200)


def _pulls(request: UserRequest, dataset: Dataset) -> dict[str, Any]:
    jobs = latest_pulls(dataset)
    return {
        "dataset": dataset,
        "jobs": jobs,
        "busy": any(job.is_active for job in jobs),
        "schedule": Schedule.objects.filter(dataset=dataset).first(),
        "is_researcher": holds(request.user, Role.RESEARCHER),
    }


def _number(request: UserRequest, name: str) -> int:
    text = request.POST.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 7 else 0


app_name = "pacs"
urlpatterns = [
    path("datasets/<int:dataset_id>/pacs/", pacs_page, name="search"),
    path("datasets/<int:dataset_id>/pacs/pulls/", pulls, name="pulls"),
    path("datasets/<int:dataset_id>/pacs/results/", results, name="results"),
    path("datasets/<int:dataset_id>/pacs/pull/", pull, name="pull"),
    path("datasets/<int:dataset_id>/pacs/schedule/", schedule, name="schedule"),
    path("datasets/<int:dataset_id>/pacs/schedule/stop/", stop, name="stop"),
]

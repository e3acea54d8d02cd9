"""Searching the access log."""

from datetime import datetime, time

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from accounts.models import Action, Entry
from accounts.roles import UserRequest, administrator_required
from storage.paging import page_of, tally
from studies.models import Alias, Study
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.tables.writing import csv_response

COLUMNS = ("time", "username", "action", "what", "dataset", "study", "address")
MOST_EXPORTED = 200_000


class LogSearch(forms.Form):
    username = forms.CharField(label="Who", required=False)
    action = forms.ChoiceField(label="Did", required=False, choices=[("", "Anything"), *Action.choices])
    what = forms.CharField(label="What, in part", required=False)
    dataset = forms.CharField(required=False)
    study = forms.CharField(required=False)
    patient = forms.CharField(label="Patient id or accession number", required=False)
    first_day = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    last_day = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def entries(self) -> QuerySet[Entry]:
        if not self.is_valid():
            return Entry.objects.none()
        asked, zone = self.cleaned_data, timezone.get_current_timezone()
        conditions = {name: asked[name] for name in ("username", "action", "dataset", "study")} | {
            "what__icontains": asked["what"],
            "time__gte": asked["first_day"] and datetime.combine(asked["first_day"], time.min, zone),
            "time__lte": asked["last_day"] and datetime.combine(asked["last_day"], time.max, zone),
        }
        entries = Entry.objects.filter(**{name: value for name, value in conditions.items() if value})
        return entries.filter(study__in=_studies_of(asked["patient"])) if asked["patient"] else entries


def _studies_of(number: str) -> list[str]:
    """Their keys, by keyed digests: the log itself names no patient."""
    claim = Claim.of(Identifiers(patient_id=number, accession=number))
    of_patient = Study.objects.filter(
        Q(patient__key__in=[number, *claim.keys]) | Q(patient__handle=claim.person.handle or "-")
    )
    numbered = Alias.objects.filter(kind=Alias.Kind.ACCESSION, digest__in=claim.accession)
    return [*of_patient.values_list("key", flat=True), *numbered.values_list("study__key", flat=True)]


@administrator_required
def log_page(request: UserRequest) -> HttpResponse:
    search = LogSearch(request.GET)
    context = {"search": search, "page": page_of(request, search.entries().order_by("-time"), 100)}
    return render(request, "accounts/log.html", context)


@administrator_required
def log_table(request: UserRequest) -> HttpResponse:
    search = LogSearch(request.GET)
    if search.is_valid() and tally(search.entries(), MOST_EXPORTED).more:
        search.add_error(None, f"Over {MOST_EXPORTED:,} entries match. Export fewer days at a time.")
    if search.errors:
        return render(request, "accounts/log.html", {"search": search}, status=422)
    return csv_response("access-log.csv", COLUMNS, search.entries().order_by("time").values_list(*COLUMNS).iterator())

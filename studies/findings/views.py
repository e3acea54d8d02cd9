import tomllib

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from studies.access import datasets_for, open_studies
from studies.findings import BUILT_IN, Finding
from studies.findings.editing import URGENCIES, FindingForm
from studies.findings.store import site_vocabulary
from studies.findings.trial import try_finding
from studies.labelers.rules.lexicon import PHRASES
from studies.models import Dataset

REPORTS_TRIED = 4000
"""A few seconds' work. The command reads them all."""


class TrialForm(forms.Form):
    dataset = forms.ModelChoiceField(Dataset.objects.none(), to_field_name="name", empty_label=None)

    def __init__(self, request: UserRequest) -> None:
        super().__init__(request.POST or None, use_required_attribute=False)
        self.fields["dataset"].queryset = datasets_for(request.user)  # type: ignore[attr-defined]


@role_required(Role.RESEARCHER)
def findings(request: UserRequest) -> HttpResponse:
    own_first = sorted(site_vocabulary(), key=lambda each: each.slug in BUILT_IN)
    rows = [(each, URGENCIES[each.urgency], each.slug in BUILT_IN) for each in own_first]
    return render(request, "findings/list.html", {"rows": rows})


@role_required(Role.RESEARCHER)
def edit(request: UserRequest, finding: str = "") -> HttpResponse:
    form = FindingForm(request.POST if request.method == "POST" else None, _finding_or_404(finding))
    if form.is_valid():
        saved = form.save()
        messages.success(request, f"Saved {saved.noun}. Label a dataset again to read its reports for it.")
        return redirect("findings:list")
    context = {"form": form, "trial_form": TrialForm(request), "shipped": _shipped_phrases(finding)}
    return render(request, "findings/edit.html", context, status=422 if form.errors else 200)


@require_POST
@role_required(Role.RESEARCHER)
def trial(request: UserRequest) -> HttpResponse:
    """Of the form as it stands, which `?finding=` says is about one that exists."""
    form, chosen = FindingForm(request.POST, _finding_or_404(request.GET.get("finding", ""))), TrialForm(request)
    errors = [f"{field.label}: {error}" for field in (*form, *chosen) for error in field.errors]
    if not errors:
        finding, studies = form.finding(), open_studies(request.user).filter(dataset=chosen.cleaned_data["dataset"])
        try:
            tried = try_finding(finding, form.vocabulary, studies, REPORTS_TRIED)
        except UserError as error:
            errors = [str(error)]
        else:
            return render(request, "findings/trial.html", {"trial": tried, "most": REPORTS_TRIED, "tried": finding})
    return render(request, "findings/trial.html", {"errors": errors})


def _shipped_phrases(slug: str) -> list[str]:
    return list(tomllib.loads(PHRASES.read_text("utf-8"))["findings"].get(slug, []))


def _finding_or_404(slug: str) -> Finding | None:
    vocabulary = site_vocabulary()
    if slug and slug not in vocabulary:
        raise Http404
    return vocabulary[slug] if slug else None


app_name = "findings"
urlpatterns = [
    path("findings/", findings, name="list"),
    path("findings/new/", edit, name="new"),
    path("findings/try/", trial, name="try"),
    path("findings/<slug:finding>/edit/", edit, name="edit"),
]

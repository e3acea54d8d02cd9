from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from studies.access import dataset_or_404, is_blinded_in
from studies.caching import cached, state_of
from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source
from training.hidden_rates.bands import SCORE_BAND
from training.hidden_rates.comparison import RateTable
from training.hidden_rates.store import outdated_among, save_typed_rates
from training.pairs.targets import as_subtypes, choose_subtypes


class TypedRatesForm(forms.Form):
    """A field for each subtype on the page, named by its slug, and two to add another."""

    other_subtype = forms.CharField(required=False)
    other_rate = forms.FloatField(required=False)

    def __init__(self, comparison: RateTable, data: Any = None) -> None:
        super().__init__(data)
        self.subtypes = comparison.subtypes
        for subtype in self.subtypes:
            stored = comparison.typed.rates.get((subtype.slug, "", ""))
            self.fields[subtype.slug] = forms.FloatField(required=False, initial=stored and stored.rate["value"])
            self.fields[subtype.slug].widget.attrs["aria-label"] = f"Hidden rate of {site_vocabulary().noun(subtype)}"
        self.fields["other_rate"].widget.attrs["aria-label"] = "Hidden rate of the other subtype"
        self.fields["other_subtype"].widget.attrs = {"aria-label": "Another subtype", "placeholder": "edema/mild"}

    def rates(self) -> dict[Subtype, float | None]:
        rates = {subtype: self.cleaned_data[subtype.slug] for subtype in self.subtypes}
        other, rate = self.cleaned_data["other_subtype"], self.cleaned_data["other_rate"]
        if bool(other) != (rate is not None):
            raise UserError("To add a subtype, give both its name and its rate.")
        return rates | ({as_subtypes([other])[0]: rate} if other else {})


@role_required(Role.RESEARCHER)
def hidden_rates(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    if is_blinded_in(request.user, dataset.name):
        raise PermissionDenied(
            "Hidden rates count the cases that you are reading. They open once you lock your answers."
        )
    label_sets = list(dataset.label_sets.filter(source=Source.REPORT))
    if not label_sets:
        return render(request, "hidden_rates/hidden_rates.html", {"dataset": dataset})
    label_set = _chosen(dataset, label_sets, request.GET.get("reports"))
    comparison = RateTable(label_set, _default_subtypes(label_set))
    form = TypedRatesForm(comparison, request.POST if request.method == "POST" else None)
    try:
        if form.is_valid():
            save_typed_rates(label_set, form.rates())
            if training := _training_address(label_set, request.POST.get("train", "")):
                return redirect(training)
            messages.success(request, "The typed rates are saved.")
            return redirect(request.get_full_path())
    except UserError as error:
        form.add_error(None, str(error))
    checks = list(label_set.scar_checks.select_related("reference", "model", "detector"))
    failing = {check.finding: check for check in checks if check.fails}
    rows = [
        {
            "subtype": slug,
            "stratum": f"score: {stratum}" if attribute == SCORE_BAND else stratum and f"{attribute}: {stratum}",
            "estimates": [column.rates.get((slug, attribute, stratum)) for column in comparison.estimated],
            "typed": None if stratum else form[slug],
            "failed_check": None if stratum else failing.get(Subtype.parse(slug).finding),
        }
        for slug, attribute, stratum in comparison.keys
    ]
    context = {"dataset": dataset, "label_sets": label_sets, "label_set": label_set, "comparison": comparison}
    context |= {"rows": rows, "form": form, "checks": checks, "chart": comparison.chart()}
    estimates = [rate for column in comparison.estimated for rate in column.rates.values()]
    context["outdated"] = [*outdated_among(label_set, estimates), *outdated_among(label_set, checks)]
    return render(request, "hidden_rates/hidden_rates.html", context, status=422 if form.errors else 200)


def _training_address(label_set: LabelSet, button: str) -> str:
    """Worked out once what was typed is saved, since it is among the rates, or stands in for an unsupported one."""
    for column in RateTable(label_set, []).columns:
        for attribute, address in column.training_links():
            for sweep in ("", "&sweep=on"):
                if column.rates and button == f"{column.key}/{attribute}{sweep}":
                    return address + sweep
    return ""


def _chosen(dataset: Dataset, label_sets: list[LabelSet], asked: str | None) -> LabelSet:
    if not asked:
        return report_label_set(dataset) or label_sets[0]
    for label_set in label_sets:
        if str(label_set.pk) == asked:
            return label_set
    raise Http404


def _default_subtypes(label_set: LabelSet) -> list[Subtype]:
    """Rows to type into, until something has been estimated."""

    def choose() -> list[Subtype]:
        with suppress(UserError):
            return list(choose_subtypes(dataset, label_set)[0])
        return []

    if label_set.hidden_rates.exclude(source="typed").exists():
        return []
    dataset = label_set.dataset
    reserved = dataset.label_sets.filter(source=Source.IMAGE, for_hidden_rates=False)
    return cached(["default subtypes", state_of(dataset, [label_set, *reserved])], choose)


app_name = "hidden_rates"
urlpatterns = [path("datasets/<int:dataset_id>/hidden-rates/", hidden_rates, name="hidden_rates")]

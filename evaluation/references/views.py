from array import array
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.roles import UserRequest
from errors import UserError
from evaluation.references.agreement import Agreement
from evaluation.references.cards import card
from evaluation.references.forms import AgreementForm, FusionForm, OmissionCountForm, OmissionsForm
from evaluation.references.fusion import Fusion
from evaluation.references.pages import estimate_cells, estimate_columns, render_results, results_view
from evaluation.references.panels import MOST_PAIRWISE_SETS, address, agreement_panel, omission_panel
from evaluation.references.rates import COUNTS, RATES
from evaluation.references.requests import FusionRequest
from evaluation.references.study_list import render_studies
from evaluation.references.wording import kappa_form
from evaluation.votes import Uncertain
from studies.access import open_studies
from studies.caching import cached, choices_in, state_of
from studies.models import Dataset
from studies.tables.writing import csv_response


@results_view("omissions")
def omissions(request: UserRequest, dataset: Dataset) -> HttpResponse:
    form = OmissionsForm(dataset, request.GET)

    def results() -> dict[str, Any]:
        if not (form["reports"].data and form["reference"].data):
            return {}
        chosen = form.chosen()
        label_sets, choices = [chosen["reports"], chosen["reference"]], choices_in(request)
        return {"card": card(request, "omissions", label_sets, lambda own: omission_panel(form.table(own)), choices)}

    return render_results(request, "references/omissions.html", dataset, results, tab="omissions", form=form)


@results_view("omissions")
def omission_studies(request: UserRequest, dataset: Dataset) -> HttpResponse:
    form = OmissionCountForm(dataset, request.GET)
    chosen = form.chosen()
    finding, group, label_sets = chosen["finding"], chosen["group"], [chosen["reference"], chosen["reports"]]
    study_ids = cached(
        [choices_in(request), state_of(dataset, label_sets, request.user)],
        lambda: array("q", form.table(open_studies(request.user)).study_ids(finding, group, chosen["count"])),
    )
    meaning = COUNTS[chosen["count"]] + (f" ({chosen['by']}: {group})" if group else "")
    return render_studies(request, study_ids, finding, meaning, label_sets, "omissions")


@results_view("omissions")
def omissions_csv(request: UserRequest, dataset: Dataset) -> HttpResponse:
    table = OmissionsForm(dataset, request.GET).table(open_studies(request.user))
    rows = table.rows()
    raw = [*RATES] if any(row.figures.raw for row in rows) else []
    header = ["reports", "labeler", "reference", "uncertain", "finding", "by", "group", "studies", *COUNTS]
    header += [column for name in (*RATES, *(f"raw_{rate}" for rate in raw)) for column in estimate_columns(name)]
    basis = (table.reports.marked_name, table.reports.labeler, table.reference.marked_name, table.uncertain.value)
    lines = [
        (
            *(*basis, row.finding, table.by if row.group else "", row.group),
            *(getattr(row.figures, count) for count in ("studies", *COUNTS)),
            *(cell for rate in RATES for cell in estimate_cells(getattr(row.figures, rate))),
            *(cell for rate in raw for cell in estimate_cells(row.figures.raw[rate])),
        )
        for row in rows
    ]
    return csv_response(f"{dataset}-omissions.csv", header, lines)


@results_view("agreement")
def agreement(request: UserRequest, dataset: Dataset) -> HttpResponse:
    form = AgreementForm(dataset, request.GET)

    def results() -> dict[str, Any]:
        if len(form["sets"].data) < 2:
            return {}
        chosen = form.chosen()
        readers = list(chosen["sets"])
        shown = card(request, "agreement", readers, lambda own: agreement_panel(Agreement(readers, own)))
        return {"card": shown, "readers": readers, "adjudication": chosen["adjudication"]}

    return render_results(request, "references/agreement.html", dataset, results, tab="agreement", form=form)


@results_view("agreement")
def agreement_csv(request: UserRequest, dataset: Dataset) -> HttpResponse:
    label_sets = list(AgreementForm(dataset, request.GET).chosen()["sets"])
    among = Agreement(label_sets, open_studies(request.user))
    lines = []
    for finding in among.opinions.findings:
        for uncertain in Uncertain:
            kappas = [(among.statistic, label_sets, among.kappa(finding, uncertain))]
            if 2 < len(label_sets) <= MOST_PAIRWISE_SETS:
                pairwise = zip(among.pairs(), among.pairwise(finding, uncertain), strict=True)
                kappas += [("cohen", list(pair), kappa) for pair, kappa in pairwise]
            lines += [
                (
                    "; ".join(one.marked_name for one in sets),
                    finding,
                    name,
                    kappa_form(name, uncertain),
                    *estimate_cells(kappa),
                )
                for name, sets, kappa in kappas
            ]
    header = ["label_sets", "finding", "statistic", "form", *estimate_columns("kappa")]
    return csv_response(f"{dataset}-agreement.csv", header, lines)


@results_view("agreement")
def fusion_csv(request: UserRequest, dataset: Dataset) -> HttpResponse:
    chosen = AgreementForm(dataset, request.GET).chosen()
    if not (adjudication := chosen["adjudication"]):
        raise UserError("Fusions are scored against an adjudication. Choose one.")
    kappas = Fusion(list(chosen["sets"]), adjudication, open_studies(request.user)).kappas()
    lines = [
        (adjudication.marked_name, method, finding, *estimate_cells(kappa))
        for method, by_finding in kappas.items()
        for finding, kappa in by_finding.items()
    ]
    return csv_response(f"{dataset}-fusion.csv", ["reference", "method", "finding", *estimate_columns("kappa")], lines)


@require_POST
@results_view("agreement")
def fuse(request: UserRequest, dataset: Dataset) -> HttpResponse:
    chosen = FusionForm(dataset, request.POST).chosen()
    readers, adjudication = list(chosen["sets"]), chosen["adjudication"]
    try:
        asked = FusionRequest(
            dataset=dataset, sets=readers, adjudication=adjudication, method=chosen["method"], name=chosen["name"]
        )
        _, fused = asked.submit(request.user)
        messages.success(request, f"Saved the label set “{fused}”.")
    except UserError as error:
        messages.error(request, str(error))
    query = {"sets": [reader.pk for reader in readers], "adjudication": adjudication and adjudication.pk}
    return redirect(address("references:agreement", readers[0], **query))


app_name = "references"
urlpatterns = [
    path("datasets/<int:dataset_id>/omissions/", omissions, name="omissions"),
    path("datasets/<int:dataset_id>/omissions/studies/", omission_studies, name="omission_studies"),
    path("datasets/<int:dataset_id>/omissions.csv", omissions_csv, name="omissions_csv"),
    path("datasets/<int:dataset_id>/agreement/", agreement, name="agreement"),
    path("datasets/<int:dataset_id>/agreement.csv", agreement_csv, name="agreement_csv"),
    path("datasets/<int:dataset_id>/fusion.csv", fusion_csv, name="fusion_csv"),
    path("datasets/<int:dataset_id>/fuse/", fuse, name="fuse"),
]

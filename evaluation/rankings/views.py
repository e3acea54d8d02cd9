from array import array
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path

from accounts.roles import UserRequest
from evaluation.estimates import wilson_interval
from evaluation.rankings.correlation import CORRELATIONS
from evaluation.rankings.disagreements import Disagreement, disagreement
from evaluation.rankings.leaderboard import Leaderboard
from evaluation.rankings.ranking import Ranking
from evaluation.rankings.wording import missing_note, ranking_basis, verdict
from evaluation.references.choices import BINARY_POLICIES, ChoiceForm, image_reference
from evaluation.references.forms import OPINIONS
from evaluation.references.opinions import read_opinions
from evaluation.references.pages import estimate_cells, estimate_columns, render_results, results_view
from evaluation.references.panels import address
from evaluation.references.study_list import render_studies
from evaluation.votes import Uncertain
from studies.access import open_studies
from studies.caching import cached, choices_in, state_of
from studies.findings.store import finding_choices, site_vocabulary
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source, Study
from studies.tables.writing import csv_response


class RankingForm(ChoiceForm):
    reference = forms.ModelChoiceField(OPINIONS, empty_label=None)
    against = forms.ModelMultipleChoiceField(OPINIONS, label="Other references", widget=forms.CheckboxSelectMultiple)
    models = forms.ModelMultipleChoiceField(
        LabelSet.objects.filter(source=Source.MODEL),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none chosen, all are ranked.",
    )
    uncertain = forms.ChoiceField(label="Uncertain counts as", choices=BINARY_POLICIES)
    finding = forms.ChoiceField(choices=lambda: [("", "All"), *finding_choices()], required=False)

    def defaults(self, dataset: Dataset) -> dict[str, Any]:
        return {"reference": image_reference(dataset), "against": report_label_set(dataset), "uncertain": "positive"}

    def label_sets(self) -> list[LabelSet]:
        """All that the ranking may read."""
        chosen = self.chosen()
        models = chosen["models"] or chosen["reference"].dataset.label_sets.filter(source=Source.MODEL)
        return [chosen["reference"], *chosen["against"], *models]

    def ranking(self, studies: QuerySet[Study]) -> Ranking:
        chosen = self.chosen()
        references = list(dict.fromkeys([chosen["reference"], *chosen["against"]]))
        findings = [chosen["finding"]] if chosen["finding"] else []
        return Ranking(references, list(chosen["models"]), studies, Uncertain(chosen["uncertain"]), findings)


class DisagreementForm(ChoiceForm):
    positive_in = forms.ModelChoiceField(OPINIONS)
    negative_in = forms.ModelChoiceField(OPINIONS)
    finding = forms.ChoiceField(choices=finding_choices)
    uncertain = forms.ChoiceField(choices=BINARY_POLICIES)
    disputed = forms.BooleanField(required=False)


@results_view("rankings")
def rankings(request: UserRequest, dataset: Dataset) -> HttpResponse:
    form = RankingForm(dataset, request.GET)
    has_models = dataset.label_sets.filter(source=Source.MODEL).exists()

    def results() -> dict[str, Any]:
        if not (has_models and form["reference"].data and form["against"].data):
            return {}
        depends_on = [choices_in(request), state_of(dataset, form.label_sets(), request.user)]
        return cached(depends_on, lambda: _figures(form.ranking(open_studies(request.user))))

    return render_results(
        request, "rankings/rankings.html", dataset, results, tab="rankings", form=form, has_models=has_models
    )


def _figures(ranking: Ranking) -> dict[str, Any]:
    cards = [
        _card(leaderboard, site_vocabulary().name(finding), f"{ranking.compared(finding).sum():,} studies")
        for finding, leaderboard in ranking.by_finding.items()
    ]
    if len(averaged := ranking.averaged_findings) > 1:
        cards.append(_card(ranking.average, "Average", site_vocabulary().listed(averaged)))
    return {
        "references": ranking.references,
        "findings": ranking.findings,
        "cards": cards,
        "changes": sum(leaderboard.winner_changes for leaderboard in ranking.by_finding.values()),
        "basis": ranking_basis(ranking),
        "missing": missing_note(ranking),
        **_disagreement_table(ranking),
    }


def _card(leaderboard: Leaderboard, title: str, scope: str) -> dict[str, Any]:
    from evaluation.rankings.slope_chart import slope_chart

    references = list(leaderboard.aucs)
    return {
        "title": title,
        "scope": scope,
        "winner_changes": leaderboard.winner_changes,
        "comparisons": [(one.reference, one.family, one.spearman, one.kendall) for one in leaderboard.comparisons],
        "verdict": verdict(leaderboard),
        "chart": slope_chart(leaderboard, title) if leaderboard.is_ranked else None,
        "lines": [
            (model, [(leaderboard.rank(name, model), leaderboard.auc(name, model)) for name in references])
            for model in leaderboard.order(references[0])
        ],
    }


def _disagreement_table(ranking: Ranking) -> dict[str, Any]:
    def cell(one: Disagreement) -> dict[str, Any]:
        query = {"positive_in": one.positive_in.pk, "negative_in": one.negative_in.pk, "finding": one.finding}
        url = address("rankings:disagreements", one.positive_in, **query, uncertain=ranking.uncertain)
        disputed = {"size": len(one.disputed), "url": f"{url}&disputed=on"}
        return {"disputed": disputed, "positive": {"size": len(one.positive), "url": url}, "share": one.share}

    rows = {finding: ranking.disagreements(finding) for finding in ranking.opinions.findings if finding != "no_finding"}
    totals = []
    for column in zip(*rows.values(), strict=True):
        disputed, positive = sum(len(one.disputed) for one in column), sum(len(one.positive) for one in column)
        share = wilson_interval(disputed, positive, "no positives")
        totals.append((column[0].negative_in, column[0].positive_in, disputed, positive, share))
    return {"disagreements": {finding: list(map(cell, row)) for finding, row in rows.items()}, "totals": totals}


@results_view("rankings")
def disagreements(request: UserRequest, dataset: Dataset) -> HttpResponse:
    chosen = DisagreementForm(dataset, request.GET).chosen()
    finding, one, other = chosen["finding"], chosen["positive_in"], chosen["negative_in"]

    def find() -> list[int]:
        opinions = read_opinions([one, other], open_studies(request.user), [finding], to_compare=True)
        found = disagreement(opinions, finding, one, other, Uncertain(chosen["uncertain"]))
        return found.disputed if chosen["disputed"] else found.positive

    depends_on = [choices_in(request), state_of(dataset, [one, other], request.user)]
    study_ids = cached(depends_on, lambda: array("q", find()))
    meaning = f"positive in {one}" + (f" and negative in {other}" if chosen["disputed"] else "")
    return render_studies(request, study_ids, finding, meaning, [one, other], "rankings")


@results_view("rankings")
def rankings_csv(request: UserRequest, dataset: Dataset) -> HttpResponse:
    ranking = RankingForm(dataset, request.GET).ranking(open_studies(request.user))
    marked = {reference.name: reference.marked_name for reference in ranking.references}
    first = ranking.references[0].marked_name
    lines: list[tuple[object, ...]] = []
    for finding, leaderboard in (ranking.by_finding | {"average": ranking.average}).items():
        lines += [
            (finding, "auc", marked[reference], "", model, *estimate_cells(leaderboard.auc(reference, model)))
            for reference in leaderboard.aucs
            for model in leaderboard.order(reference)
        ]
        lines += [
            (finding, name, first, marked[one.reference], one.family, *estimate_cells(getattr(one, name)))
            for one in leaderboard.comparisons
            for name in CORRELATIONS
        ]
    header = ["uncertain", "finding", "statistic", "reference", "against", "models", *estimate_columns("value")]
    return csv_response(f"{dataset}-rankings.csv", header, ((ranking.uncertain.value, *line) for line in lines))


app_name = "rankings"
urlpatterns = [
    path("datasets/<int:dataset_id>/rankings/", rankings, name="rankings"),
    path("datasets/<int:dataset_id>/rankings/studies/", disagreements, name="disagreements"),
    path("datasets/<int:dataset_id>/rankings.csv", rankings_csv, name="rankings_csv"),
]

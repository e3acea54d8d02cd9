from typing import Any

from django.http import HttpResponse

from accounts.roles import UserRequest
from evaluation.estimates import wilson_interval
from evaluation.rankings.correlation import CORRELATIONS
from evaluation.rankings.disagreements import Disagreement, disagreement
from evaluation.rankings.forms import DisagreementForm, RankingForm
from evaluation.rankings.ranking import Ranking
from evaluation.rankings.standings import Standings
from evaluation.rankings.wording import missing_note, ranking_basis, verdict
from evaluation.references.opinions import read_opinions
from evaluation.references.pages import estimate_cells, estimate_columns, render_results, results_view
from evaluation.references.panels import address
from evaluation.references.study_list import render_studies
from evaluation.remembered import choices_in, remembered_html, remembered_ids
from evaluation.votes import Uncertain
from studies.access import open_studies
from studies.counting.remembering import state_of
from studies.findings.store import site_vocabulary
from studies.models import Dataset, Source
from studies.tables.writing import csv_response


@results_view("rankings")
def rankings(request: UserRequest, dataset: Dataset) -> HttpResponse:
    form = RankingForm(dataset, request.GET)
    has_models = dataset.label_sets.filter(source=Source.MODEL).exists()

    def results() -> dict[str, Any]:
        if not (has_models and form["reference"].data and form["against"].data):
            return {}
        depends_on = [choices_in(request), state_of(dataset, form.label_sets(), request.user)]
        return {"figures": remembered_html(request, "rankings/figures.html", depends_on, figures)}

    def figures() -> dict[str, Any]:
        return _figures(form.ranking(open_studies(request.user)))

    return render_results(
        request, "rankings/rankings.html", dataset, results, tab="rankings", form=form, has_models=has_models
    )


def _figures(ranking: Ranking) -> dict[str, Any]:
    cards = [
        _card(standings, site_vocabulary().name(finding), f"{ranking.compared(finding).sum():,} studies")
        for finding, standings in ranking.by_finding.items()
    ]
    if len(averaged := ranking.averaged_findings) > 1:
        cards.append(_card(ranking.average, "Average", site_vocabulary().listed(averaged)))
    return {
        "ranking": ranking,
        "cards": cards,
        "changes": sum(standings.winner_changes for standings in ranking.by_finding.values()),
        "basis": ranking_basis(ranking),
        "missing": missing_note(ranking),
        **_disagreement_table(ranking),
    }


def _card(standings: Standings, title: str, scope: str) -> dict[str, Any]:
    from evaluation.rankings.slope_chart import slope_chart

    references = list(standings.aucs)
    return {
        "title": title,
        "scope": scope,
        "standings": standings,
        "verdict": verdict(standings),
        "chart": slope_chart(standings, title) if standings.is_ranked else None,
        "lines": [
            (model, [(standings.rank(name, model), standings.auc(name, model)) for name in references])
            for model in standings.order(references[0])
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
        totals.append((column[0], disputed, positive, wilson_interval(disputed, positive, "no positives")))
    return {"disagreements": {finding: list(map(cell, row)) for finding, row in rows.items()}, "totals": totals}


@results_view("rankings")
def disagreements(request: UserRequest, dataset: Dataset) -> HttpResponse:
    chosen = DisagreementForm(dataset, request.GET).chosen()
    finding, one, other = chosen["finding"], chosen["positive_in"], chosen["negative_in"]

    def find() -> list[int]:
        opinions = read_opinions([one, other], open_studies(request.user), [finding], to_compare=True)
        found = disagreement(opinions, finding, one, other, Uncertain(chosen["uncertain"]))
        return found.disputed if chosen["disputed"] else found.positive

    study_ids = remembered_ids([choices_in(request), state_of(dataset, [one, other], request.user)], find)
    meaning = f"positive in {one}" + (f" and negative in {other}" if chosen["disputed"] else "")
    return render_studies(request, study_ids, finding, meaning, [one, other], "rankings")


@results_view("rankings")
def rankings_csv(request: UserRequest, dataset: Dataset) -> HttpResponse:
    ranking = RankingForm(dataset, request.GET).ranking(open_studies(request.user))
    marked = {reference.name: reference.marked_name for reference in ranking.references}
    first = ranking.references[0].marked_name
    lines: list[tuple[object, ...]] = []
    for finding, standings in (ranking.by_finding | {"average": ranking.average}).items():
        lines += [
            (finding, "auc", marked[reference], "", model, *estimate_cells(standings.auc(reference, model)))
            for reference in standings.aucs
            for model in standings.order(reference)
        ]
        lines += [
            (finding, name, first, marked[one.reference], one.family, *estimate_cells(getattr(one, name)))
            for one in standings.comparisons
            for name in CORRELATIONS
        ]
    header = ["uncertain", "finding", "statistic", "reference", "against", "models", *estimate_columns("value")]
    return csv_response(f"{dataset}-rankings.csv", header, ((ranking.uncertain.value, *line) for line in lines))

from array import array
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.db.models import Prefetch, QuerySet
from django.forms import model_to_dict
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from evaluation.reports.choices import ChoicesForm, label_sets_to_judge_by
from evaluation.reports.evaluations import why_outdated
from evaluation.reports.models import Candidate, Evaluation
from inference.models import Draft
from inference.responses import Response
from storage.paging import page_of, page_of_list
from studies.access import blindings_of, datasets_for, open_studies
from studies.caching import cached, choices_in, state_of
from studies.findings.store import site_vocabulary
from studies.models import Study
from studies.reports.sentences import in_pieces
from studies.tables.writing import download
from studies.versions import versions_of

if TYPE_CHECKING:
    from evaluation.reports.evidence import Evidence


# The figures' modules are imported inside the views: SciPy and Matplotlib would slow every start.

EVALUATIONS_PER_PAGE = 30
STUDIES_PER_PAGE = 20


@role_required(Role.RESEARCHER)
def evaluations(request: UserRequest) -> HttpResponse:
    page = page_of(request, evaluations_for(request.user), EVALUATIONS_PER_PAGE)
    return render(
        request, "evaluations/list.html", {"page": page, "rows": list(zip(page, why_outdated(page.rows), strict=True))}
    )


@role_required(Role.RESEARCHER)
def evaluation(request: UserRequest, evaluation_id: int, tab: str = "summary") -> HttpResponse:
    """With `?csv=TABLE` or `?latex=TABLE`, that table of the tab as a file."""
    from evaluation.reports.caveats import coverage, leakage_warnings, notes
    from evaluation.reports.evidence import Evidence
    from evaluation.reports.results import Results
    from evaluation.reports.tabs import TABS

    if tab not in TABS:
        raise Http404
    shown = get_object_or_404(evaluations_for(request.user), pk=evaluation_id)
    form, (outdated,) = ChoicesForm(shown, request.GET), why_outdated([shown])

    def figures() -> dict[str, Any]:
        evidence = Evidence(shown, form.choices(), open_studies(request.user))
        content = TABS[tab](Results(evidence), request.GET)
        about = {"coverage": coverage(evidence), "warnings": leakage_warnings(evidence)}
        about["notes"] = notes(evidence, blindings_of(request.user).exists())
        return _heading(evidence) | about | {"tables": content.tables, "charts": content.charts, **content.extras}

    context = cached(_state(request, shown), figures)
    for table in context["tables"]:
        table = replace(table, caption=f"{table.caption} {outdated}".strip())
        name = f"evaluation-{evaluation_id}-{table.slug}"
        if request.GET.get("csv") == table.slug:
            return download(table.as_csv(), f"{name}.csv", "text/csv; charset=utf-8")
        if request.GET.get("latex") == table.slug:
            return download(table.as_latex(), f"{name}.tex", "application/x-tex; charset=utf-8")
    context |= {"evaluation": shown, "dataset": shown.dataset, "form": form, "outdated": outdated}
    return render(request, f"evaluations/tabs/{tab}.html", context | {"tab": tab, "tabs": list(TABS)})


@role_required(Role.RESEARCHER)
def cell(
    request: UserRequest, evaluation_id: int, model_id: int, finding: str, truth: str, answer: str
) -> HttpResponse:
    """The studies in one cell of a confusion table."""
    from evaluation.reports.confusion import confusion_tables
    from evaluation.reports.evidence import Evidence

    shown = get_object_or_404(evaluations_for(request.user), pk=evaluation_id)
    choices, visible = ChoicesForm(shown, request.GET).choices(), open_studies(request.user)

    def find() -> list[int]:
        tables = confusion_tables(Evidence(shown, choices, visible), finding) if finding in site_vocabulary() else []
        table = next((each for each in tables if each.candidate.model_id == model_id), None)
        if table is None or answer not in table.rows.get(truth, {}):
            raise Http404
        return table.rows[truth][answer].study_ids

    study_ids = cached(_state(request, shown), lambda: array("q", find()))
    page = page_of_list(request, study_ids, STUDIES_PER_PAGE)
    evidence = Evidence(shown, choices, visible, only=page.rows)
    context = _heading(evidence) | {
        "finding": finding,
        "truth": truth,
        "answer": answer,
        "outdated": why_outdated([shown])[0],
    }
    context |= {"candidate": next(each for each in evidence.candidates if each.model_id == model_id)}
    context |= {"page": page, "count": len(study_ids), "cases": _cases(evidence, page.rows, finding)}
    return render(request, "evaluations/cell.html", context)


@role_required(Role.RESEARCHER)
def errors(request: UserRequest, evaluation_id: int, model_id: int, kind: str) -> HttpResponse:
    """The studies in which a model made one kind of error, with the words at fault."""
    from evaluation.reports.by_study import errors_by_study
    from evaluation.reports.errors import ErrorKind, words_at_fault
    from evaluation.reports.evidence import Evidence

    shown = get_object_or_404(evaluations_for(request.user), pk=evaluation_id)
    candidate = get_object_or_404(shown.candidates.select_related("model"), model=model_id)
    if kind not in list(ErrorKind):
        raise Http404
    choices, visible = ChoicesForm(shown, request.GET).choices(), open_studies(request.user)
    made = cached(_state(request, shown), lambda: errors_by_study(Evidence(shown, choices, visible), model_id, kind))
    page = page_of_list(request, list(made), STUDIES_PER_PAGE)
    studies, vocabulary = Study.objects.select_related("report").in_bulk(page.rows), site_vocabulary()
    drafts = {each.study_id: each for each in candidate.model.drafts.current().filter(study__in=page.rows)}
    cases = []
    for pk in page.rows:
        draft = Response(drafts[pk].findings, drafts[pk].impression).report if pk in drafts else ""
        texts = {"report": studies[pk].report.text if hasattr(studies[pk], "report") else "", "draft": draft}
        marked = {name: in_pieces(text, words_at_fault(text, made[pk], vocabulary)) for name, text in texts.items()}
        cases.append({"study": studies[pk], "errors": made[pk], **marked})
    context = {"evaluation": shown, "dataset": shown.dataset, "choices": choices, "candidate": candidate}
    context |= {"kind": ErrorKind(kind).label, "page": page, "count": len(made), "cases": cases}
    return render(request, "evaluations/errors.html", context | {"outdated": why_outdated([shown])[0]})


@role_required(Role.RESEARCHER)
def scores(request: UserRequest, evaluation_id: int) -> HttpResponse:
    from evaluation.reports.by_study import scores_csv
    from evaluation.reports.evidence import Evidence

    shown = get_object_or_404(evaluations_for(request.user), pk=evaluation_id)
    evidence = Evidence(shown, ChoicesForm(shown, request.GET).choices(), open_studies(request.user))
    return download(scores_csv(evidence), f"evaluation-{evaluation_id}-scores.csv", "text/csv; charset=utf-8")


def evaluations_for(user: User) -> QuerySet[Evaluation]:
    candidates = Prefetch("candidates", Candidate.objects.select_related("model"))
    finished = Evaluation.objects.filter(dataset__in=datasets_for(user), finished__isnull=False)
    return finished.select_related("dataset").prefetch_related(candidates)


def _state(request: UserRequest, evaluation: Evaluation) -> list[object]:
    """All that its figures rest on."""
    dataset, candidates = evaluation.dataset, list(evaluation.candidates.all())
    return [
        choices_in(request),
        model_to_dict(evaluation, exclude=["studies"]),
        [(each.name, each.leaked_patients, each.model.notes) for each in candidates],
        versions_of([evaluation, *(each.model for each in candidates)]),
        why_outdated([evaluation]),
        state_of(dataset, label_sets_to_judge_by(dataset), request.user),
    ]


def _heading(evidence: "Evidence") -> dict[str, Any]:
    evaluation = evidence.evaluation
    context = {"evaluation": evaluation, "dataset": evaluation.dataset}
    return context | {"choices": evidence.choices, "candidates": evidence.candidates}


def _cases(evidence: "Evidence", study_ids: list[int], finding: str) -> list[dict[str, Any]]:
    """For each study: what the reference says of the finding, and every model's draft with its label."""
    models = [candidate.model for candidate in evidence.candidates]
    drafts = {
        (draft.study_id, draft.model_id): Response(draft.findings, draft.impression).report
        for draft in Draft.objects.current().filter(study__in=study_ids, model__in=models)
    }
    return [
        {
            "study": study,
            "reference": evidence.label_of(evidence.sample.reference, study.pk, finding),
            "drafts": [
                (
                    candidate,
                    drafts.get((study.pk, candidate.model_id)),
                    evidence.label_of(output.labels, study.pk, finding),
                )
                for candidate, output in zip(evidence.candidates, evidence.outputs, strict=True)
            ],
        }
        for study in Study.objects.filter(pk__in=study_ids).select_related("report").order_by("pk")
    ]


app_name = "evaluations"
urlpatterns = [
    path("evaluations/", evaluations, name="list"),
    path("evaluations/<int:evaluation_id>/", evaluation, name="evaluation"),
    path("evaluations/<int:evaluation_id>/scores.csv", scores, name="scores"),
    path("evaluations/<int:evaluation_id>/errors/<int:model_id>/<slug:kind>/", errors, name="errors"),
    path("evaluations/<int:evaluation_id>/<slug:tab>/", evaluation, name="tab"),
    path(
        "evaluations/<int:evaluation_id>/errors/<int:model_id>/<slug:finding>/<slug:truth>/<slug:answer>/",
        cell,
        name="cell",
    ),
]

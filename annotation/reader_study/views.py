import json
from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.text import slugify

from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import campaigns_for, require_unblinded
from annotation.campaigns.marks import MARKS
from annotation.campaigns.models import Assignment
from annotation.campaigns.questions import SKIP
from annotation.campaigns.researcher_views import heading, latest_change
from annotation.reader_study.accounting import fates_of, own_answers
from annotation.reader_study.marking import CSV_HEADER, as_coco, csv_rows, placings
from annotation.reader_study.measuring import standing_of
from annotation.reader_study.models import Judged, ReaderStudy
from annotation.reader_study.preview import demographics
from annotation.reader_study.publishing import ADJUDICATED, OR, label_set_of, reader_part
from annotation.reader_study.tally import counted_readers, tally
from storage.paging import page_of
from studies.access import is_blinded_in
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.labels.defaults import report_label_set
from studies.models import Study
from studies.tables.writing import csv_response, download

BREAKDOWNS = ("severity", *STUDY_ATTRIBUTES)


@role_required(Role.RESEARCHER)
def results(request: UserRequest, campaign_id: int) -> HttpResponse:
    reader_study = _open_study_or_404(request, campaign_id)
    readers = counted_readers(reader_study)
    references = {part: label_set for part in (OR, ADJUDICATED) if (label_set := label_set_of(reader_study, part))}
    chosen = request.GET.get("reference", OR)
    reports = reader_study.report_labels or report_label_set(reader_study.dataset)
    tallies = tally(reader_study, reader_study.cases.select_related("study"), readers)
    context: dict[str, Any] = {
        "version": latest_change(reader_study),
        "of_images": reader_study.judged == Judged.IMAGE,
        "reader_sets": [
            label_set for reader in readers if (label_set := label_set_of(reader_study, reader_part(reader)))
        ],
        "uncounted": reader_study.readers.exclude(pk__in=[reader.pk for reader in readers]).select_related("user"),
        "references": references,
        "reference": references.get(chosen, references.get(OR)),
        "reports": reports if reports not in references.values() else None,
        "breakdowns": BREAKDOWNS,
        "by": request.GET["by"] if request.GET.get("by") in BREAKDOWNS else "",
        "fates": (fates := fates_of(reader_study, tallies)),
        "unsettled": len(tallies) - len(fates["Agreed"]) - len(fates["Adjudicated"]),
        "own_answers": own_answers(reader_study, tallies),
        "placings": placings(reader_study, tallies),
        "has_marks": any(MARKS in answers for item in tallies for answers in item.answers.values()),
        "measured": reader_study.waves and standing_of(reader_study),
        # The strata's sizes count the labels of studies that are no cases here.
        "withheld": is_blinded_in(request.user, reader_study.dataset.name),
    }
    context |= heading(reader_study) | _sample(reader_study) | _remarks(reader_study, request)
    return render(request, "reader_study/results.html", context)


@role_required(Role.RESEARCHER)
def marks_csv(request: UserRequest, campaign_id: int) -> HttpResponse:
    reader_study = _open_study_or_404(request, campaign_id)
    return csv_response(f"{slugify(reader_study.name)}-marks.csv", CSV_HEADER, csv_rows(reader_study))


@role_required(Role.RESEARCHER)
def marks_coco(request: UserRequest, campaign_id: int) -> HttpResponse:
    reader_study = _open_study_or_404(request, campaign_id)
    return download(json.dumps(as_coco(reader_study)), f"{slugify(reader_study.name)}-marks.json", "application/json")


def _open_study_or_404(request: UserRequest, campaign_id: int) -> ReaderStudy:
    reader_study = get_object_or_404(ReaderStudy.objects.filter(pk__in=campaigns_for(request.user)), pk=campaign_id)
    require_unblinded(request.user, reader_study)
    return reader_study


def _sample(reader_study: ReaderStudy) -> dict[str, Any]:
    studies = list(Study.objects.filter(cases__campaign=reader_study).only(*STUDY_ATTRIBUTES))
    drawn = dict(reader_study.cases.values_list("stratum").annotate(size=Count("pk")))
    return {
        "case_count": len(studies),
        "demographics": demographics(studies),
        "strata": [(name, size, drawn.get(name, 0)) for name, size in sorted(reader_study.populations.items())],
    }


def _remarks(reader_study: ReaderStudy, request: UserRequest) -> dict[str, Any]:
    """What readers gave beside their ratings: written reports, and reasons to skip."""
    remarks = Assignment.objects.filter(
        case__campaign=reader_study, reading__answers__has_any_keys=["impression", SKIP.name]
    )
    remarks = remarks.select_related("case__study", "reader__user", "reading").order_by("case_id", "reader_id")
    return {"page": page_of(request, remarks, 8), "skip_reasons": SKIP.choices.items()}


app_name = "reader_study"
urlpatterns = [
    path("reader-studies/<int:campaign_id>/results/", results, name="results"),
    path("reader-studies/<int:campaign_id>/marks.csv", marks_csv, name="marks_csv"),
    path("reader-studies/<int:campaign_id>/marks.json", marks_coco, name="marks_coco"),
]

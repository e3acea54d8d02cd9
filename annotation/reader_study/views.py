from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import campaigns_for, require_unblinded
from annotation.campaigns.models import Assignment
from annotation.campaigns.questions import SKIP
from annotation.campaigns.researcher_views import heading, latest_change
from annotation.reader_study.models import Judged, ReaderStudy
from annotation.reader_study.preview import demographics
from annotation.reader_study.publishing import ADJUDICATED, OR, label_set_of, reader_part
from annotation.reader_study.tally import counted_readers, tally
from storage.paging import page_of
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.labels.defaults import report_label_set
from studies.models import Study

BREAKDOWNS = ("severity", *STUDY_ATTRIBUTES)


@role_required(Role.RESEARCHER)
def results(request: UserRequest, campaign_id: int) -> HttpResponse:
    reader_study = get_object_or_404(ReaderStudy.objects.filter(pk__in=campaigns_for(request.user)), pk=campaign_id)
    require_unblinded(request.user, reader_study)
    readers = counted_readers(reader_study)
    references = {part: label_set for part in (OR, ADJUDICATED) if (label_set := label_set_of(reader_study, part))}
    chosen = request.GET.get("reference", OR)
    reports = reader_study.report_labels or report_label_set(reader_study.dataset)
    awaited = sum(item.awaited or not item.opinions for item in tally(reader_study, reader_study.cases.all(), readers))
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
        "awaited": awaited,
        "undecided": reader_study.adjudication.cases.exclude(assignments__reading__skipped=False).count(),
    }
    context |= heading(reader_study) | _sample(reader_study) | _remarks(reader_study, request)
    return render(request, "reader_study/results.html", context)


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
urlpatterns = [path("reader-studies/<int:campaign_id>/results/", results, name="results")]

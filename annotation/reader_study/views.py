from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.paging import page_of
from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import campaigns_for, require_unblinded
from annotation.campaigns.models import Assignment
from annotation.campaigns.questions import SKIP
from annotation.campaigns.researcher_views import heading, latest_change
from annotation.reader_study.models import Judged, ReaderStudy
from annotation.reader_study.preview import demographics
from annotation.reader_study.publishing import ADJUDICATED, OR, label_set_of, reader_part
from annotation.reader_study.tally import counted_readers, tally
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.labels.defaults import report_label_set
from studies.models import Study

BREAKDOWNS = ("severity", *STUDY_ATTRIBUTES)


@role_required(Role.RESEARCHER)
def results(request: UserRequest, campaign_id: int) -> HttpResponse:
    study = get_object_or_404(ReaderStudy.objects.filter(pk__in=campaigns_for(request.user)), pk=campaign_id)
    require_unblinded(request.user, study)
    readers = counted_readers(study)
    references = {part: label_set for part in (OR, ADJUDICATED) if (label_set := label_set_of(study, part))}
    chosen = request.GET.get("reference", OR)
    reports = study.report_labels or report_label_set(study.dataset)
    awaited = sum(item.awaited or not item.opinions for item in tally(study, study.cases.all(), readers))
    context = {
        "study": study,
        "version": latest_change(study),
        "of_images": study.judged == Judged.IMAGE,
        "reader_sets": [label_set for reader in readers if (label_set := label_set_of(study, reader_part(reader)))],
        "uncounted": study.readers.exclude(pk__in=[reader.pk for reader in readers]).select_related("user"),
        "references": references,
        "reference": references.get(chosen, references.get(OR)),
        "reports": reports if reports not in references.values() else None,
        "breakdowns": BREAKDOWNS,
        "by": request.GET["by"] if request.GET.get("by") in BREAKDOWNS else "",
        "awaited": awaited,
        "undecided": study.adjudication.cases.exclude(assignments__reading__skipped=False).count(),
    }
    return render(
        request, "reader_study/results.html", heading(study) | context | _sample(study) | _remarks(study, request)
    )


def _sample(study: ReaderStudy) -> dict[str, Any]:
    studies = list(Study.objects.filter(cases__campaign=study).only(*STUDY_ATTRIBUTES))
    drawn = dict(study.cases.values_list("stratum").annotate(size=Count("pk")))
    return {
        "case_count": len(studies),
        "demographics": demographics(studies),
        "strata": [(name, size, drawn.get(name, 0)) for name, size in sorted(study.populations.items())],
    }


def _remarks(study: ReaderStudy, request: UserRequest) -> dict[str, Any]:
    """What readers gave beside their ratings: written reports, and reasons to skip."""
    remarks = Assignment.objects.filter(case__campaign=study, reading__answers__has_any_keys=["impression", SKIP.name])
    remarks = remarks.select_related("case__study", "reader__user", "reading").order_by("case_id", "reader_id")
    return {"page": page_of(request, remarks, 8), "skip_reasons": SKIP.choices.items()}

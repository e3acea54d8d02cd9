from collections.abc import Sequence

from django.http import HttpResponse
from django.shortcuts import render

from accounts.roles import UserRequest
from storage.paging import page_of_list
from studies.access import open_studies
from studies.models import LabelSet, StudyLabels

STUDIES_PER_PAGE = 48


def render_studies(
    request: UserRequest, study_ids: Sequence[int], finding: str, meaning: str, label_sets: Sequence[LabelSet], tab: str
) -> HttpResponse:
    """The studies behind a count, each with what the label sets say of the finding."""
    page = page_of_list(request, study_ids, STUDIES_PER_PAGE)
    studies = open_studies(request.user).filter(pk__in=page.rows).order_by("pk")
    rows = StudyLabels.objects.filter(label_set__in=label_sets, study__in=page.rows)
    said = {(row.study_id, row.label_set_id): row.labels.get(finding, "unmentioned") for row in rows}
    context = {
        "dataset": label_sets[0].dataset,
        "tab": tab,
        "finding": finding,
        "meaning": meaning,
        "page": page,
        "count": len(study_ids),
        "studies": [(study, [(one, said.get((study.pk, one.pk))) for one in label_sets]) for study in studies],
    }
    return render(request, "references/studies.html", context)

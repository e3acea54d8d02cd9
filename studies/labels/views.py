from collections import Counter

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from storage.paging import page_of
from studies.access import blindings_of, dataset_or_404, datasets_for, open_studies
from studies.findings import TARGET_FINDINGS
from studies.findings.store import site_vocabulary
from studies.labels.counts import count_labels
from studies.labels.exporting import chexpert_csv
from studies.models import LabelSet
from studies.tables.writing import download

SETS_PER_PAGE = 25


@role_required(Role.RESEARCHER)
def label_sets(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    page = page_of(request, dataset.label_sets.order_by("-source", "name"), SETS_PER_PAGE)
    counts = count_labels(page.rows, blindings_of(request.user), TARGET_FINDINGS)
    context = {"dataset": dataset, "page": page, "counts": counts, "findings": TARGET_FINDINGS}
    return render(request, "labels/list.html", context)


@role_required(Role.RESEARCHER)
def label_set(request: UserRequest, label_set_id: int) -> HttpResponse:
    shown = _label_set_or_404(request.user, label_set_id)
    (counts,) = count_labels([shown], blindings_of(request.user), site_vocabulary().slugs)
    subtypes = Counter({slug: count for slug, count in counts.subtypes.items() if "/" in slug})
    context = {
        "dataset": shown.dataset,
        "label_set": shown,
        "counts": counts,
        "subtypes": subtypes.most_common(14),
        "can_delete": shown.can_be_made_again,
    }
    return render(request, "labels/label_set.html", context)


@role_required(Role.RESEARCHER)
def export(request: UserRequest, label_set_id: int) -> HttpResponse:
    wanted = _label_set_or_404(request.user, label_set_id)
    name = "-".join(f"{wanted.dataset}-{wanted}".replace("/", " ").split())
    return download(chexpert_csv(wanted, open_studies(request.user)), f"{name}.csv", "text/csv; charset=utf-8")


def _label_set_or_404(user: User, label_set_id: int) -> LabelSet:
    return get_object_or_404(
        LabelSet.objects.select_related("dataset"), pk=label_set_id, dataset__in=datasets_for(user)
    )


app_name = "labels"
urlpatterns = [
    path("datasets/<int:dataset_id>/labels/", label_sets, name="list"),
    path("label-sets/<int:label_set_id>/", label_set, name="label_set"),
    path("label-sets/<int:label_set_id>/labels.csv", export, name="export"),
]

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.roles import Role, UserRequest, holds, role_required
from jobs.models import Job
from storage.paging import page_of
from studies.access import blinded_count, blindings_of, dataset_or_404, datasets_for, identities_for, open_studies
from studies.datasets.search import StudySearch, count_matches, excerpt
from studies.datasets.summary import breakdowns, totals, totals_of_each
from studies.findings import Label
from studies.findings.store import site_vocabulary
from studies.labels.counts import count_labels
from studies.models import Source, StudyLabels

STUDIES_PER_PAGE = 40
LABEL_SETS_SHOWN = 6


@role_required(Role.RESEARCHER, Role.CLINICIAN)
def dataset_list(request: UserRequest) -> HttpResponse:
    page = page_of(request, datasets_for(request.user).order_by("name"))
    rows = list(zip(page, totals_of_each(page.rows), strict=True))
    context = {"page": page, "rows": rows, "may_launch": holds(request.user, Role.RESEARCHER)}
    return render(request, "datasets/list.html", context)


@role_required(Role.RESEARCHER, Role.CLINICIAN)
def overview(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    label_sets = dataset.label_sets.exclude(source=Source.MODEL).order_by("-source", "created")
    findings = site_vocabulary().slugs
    counts = count_labels(list(label_sets[:LABEL_SETS_SHOWN]), blindings_of(request.user), findings)
    context = {
        "dataset": dataset,
        "totals": totals(dataset),
        "breakdowns": breakdowns(dataset),
        "counts": counts,
        "prevalence": [
            (finding, [(one, one.findings[row]) for one in counts])
            for row, finding in enumerate(findings)
            if any(one.findings[row].has_opinion for one in counts)
        ],
        "more_label_sets": dataset.label_sets.count() - len(counts),
        "blinded": blinded_count(request.user, dataset),
        "may_launch": holds(request.user, Role.RESEARCHER),
        "jobs": Job.objects.filter(dataset_name=dataset.name, parent=None)[:5],
    }
    return render(request, "datasets/overview.html", context)


@role_required(Role.RESEARCHER, Role.CLINICIAN)
def study_list(request: UserRequest, dataset_id: int) -> HttpResponse:
    """Studies that the user is blinded to are left out whole: even matching a search would tell what they say."""
    dataset = dataset_or_404(request.user, dataset_id)
    search, identities = StudySearch(request.GET.dict(), dataset), identities_for(request.user)
    studies, ways = (
        search.filtered(open_studies(request.user).filter(dataset=dataset)),
        search.ways_to_match(identities),
    )
    count = search.cached_count(blindings_of(request.user))
    listed = studies.none() if count == 0 else studies  # Or the whole dataset would be read to find nothing.
    page = page_of(request, listed.prefetch_related("report"), STUDIES_PER_PAGE, any_of=ways)
    if not (page.previous or page.next):
        count = len(page)
    elif count is None and "count" in request.GET:
        count = count_matches(studies, ways)
    ids, label_set = [study.pk for study in page], search.cleaned_data.get("label_set")
    labels = dict(StudyLabels.objects.filter(label_set=label_set, study__in=ids).values_list("study", "labels"))
    identity_of = identities.in_bulk(ids)
    rows = [
        {
            "study": study,
            "identity": identity_of.get(study.pk),
            "excerpt": excerpt(study, search.cleaned_data.get("q", "")),
            "labels": [pair for pair in labels.get(study.pk, {}).items() if pair[1] != Label.ABSENT],
        }
        for study in page
    ]
    context = {
        "dataset": dataset,
        "search": search,
        "label_set": label_set,
        "page": page,
        "rows": rows,
        "count": count,
        "blinded": blinded_count(request.user, dataset),
    }
    return render(request, "datasets/studies.html", context)


app_name = "datasets"
urlpatterns = [
    path("datasets/", dataset_list, name="list"),
    path("datasets/<int:dataset_id>/", overview, name="dataset"),
    path("datasets/<int:dataset_id>/studies/", study_list, name="studies"),
]

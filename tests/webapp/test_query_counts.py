"""Each list asks the database a fixed number of questions, whatever it holds. benchmarks/scale times the answers."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inference.models import Draft
from jobs.models import Job
from reporting.review.enlisting import enlist
from reporting.review.signing import sign
from studies.labels.store import put_rows
from studies.models import Identity, StudyLabels
from tests.factories import make_dataset, make_label_set, make_study, make_user
from tests.routes import ROUTES, address_of
from tests.world import make_world, parameters, signed_in
from training.models import Pair

QUERIES = {
    "home": 9,
    "admin:index": 3,
    "admin:launch": 11,
    "admin:people": 6,
    "admin:log": 4,
    "jobs:list": 4,
    "datasets:list": 5,
    "datasets:dataset": 17,
    "datasets:studies": 16,
    "datasets:studies?q=cardiomegaly": 17,
    "datasets:studies?finding=cardiomegaly": 16,
    "importing:list": 9,
    "importing:import": 8,
    "labels:list": 8,
    "labels:label_set": 7,
    "inference:models": 5,
    "inference:model": 16,
    "references:omissions": 21,
    "references:omission_studies": 16,
    "references:agreement": 19,
    "evaluations:list": 7,
    "evaluations:evaluation": 15,
    "evaluations:cell": 28,
    "rankings:rankings": 22,
    "rankings:disagreements": 12,
    "hidden_rates:hidden_rates": 13,
    "pairs:pair_sets": 8,
    "pairs:pair_set": 16,
    "experiments:list": 5,
    "runs:list": 4,
    "campaigns:home": 21,
    "campaigns:case_list": 17,
    "campaigns:list": 4,
    "campaigns:progress": 15,
    "review:worklist": 14,
    "review:worklist?q=Ada": 17,
    "exchange:list": 9,
    "overread:list": 11,
    "feedback:statistics": 22,
}


def query_counts(world, values):
    """Of the second view: the first writes to the access log, and computes the figures that are then cached."""
    clients, counts = {name: signed_in(user) for name, user in world.people.items()}, {}
    for page in QUERIES:
        name, _, query = page.partition("?")
        client = clients["researcher" if "researcher" in ROUTES[name].who else min(ROUTES[name].who)]
        address = address_of(name, values) + f"?{query}" * bool(query)
        client.get(address)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200, page
        counts[page] = len(queries)
    return counts


def add_more_of_everything(world):
    dataset, pair = world.study.dataset, Pair.objects.first()
    label_sets, model = list(dataset.label_sets.filter(name__in=["rules", "truth"])), Draft.objects.first().model
    for number in range(4):
        study = make_study(dataset, "Mild cardiomegaly.", image=False, split="test")
        Identity.objects.create(study=study, patient_name="Doe^Sam")
        for label_set in label_sets:
            labels = {"cardiomegaly": "present"} if number % 2 or label_set.name == "truth" else {}
            put_rows(label_set, [StudyLabels(study=study, labels=labels)])
        review = enlist(study, Draft.objects.create(model=model, study=study, findings="Clear."))
        if number % 2:
            sign(review, world.people["clinician"])
        pair.pk, pair.study = None, study
        pair.save()
        dataset.overread_lists.get().suspects.create(study=study, chance=0.1, chances={"edema": 0.1})
        dataset.imports.create(user=make_user(f"user {number}"))
        make_label_set(dataset, f"more {number}", "report", {study: {}})
        make_dataset(f"dataset {number}").grants.create(user=world.people["researcher"])
        Job.objects.create(kind="label", title="Label", dataset_name=dataset.name, created_by=world.colleague)


@pytest.mark.usefixtures("charts_as_numbers")
@pytest.mark.system
def test_lists_take_their_pinned_number_of_queries_however_many_rows_they_show(command):
    world = make_world(command)
    values = parameters(world)
    before = query_counts(world, values)
    add_more_of_everything(world)

    assert before == QUERIES
    assert query_counts(world, values) == QUERIES

import html
import re

import pytest
from django.db import connection

from studies.models import Identity, Patient, Report, StudyLabels
from tests.factories import make_dataset, make_label_set, make_study, make_user


@pytest.fixture
def address(db, client, monkeypatch):
    """Of studies that match `heart` by report, by key, by both or not at all."""
    monkeypatch.setattr("studies.datasets.views.STUDIES_PER_PAGE", 2)
    client.force_login(make_user("clinician", is_clinician=True))
    dataset = make_dataset(clinical=True)
    reports = {"a": "Big heart.", "heart-b": "Clear.", "c": "Clear.", "heart-d": "Big heart.", "e": "Big heart."}
    studies = [make_study(dataset, text, key=key, image=False) for key, text in (reports | {"f": None}).items()]
    Identity.objects.create(study=studies[-1], patient_name="Braveheart^Sam")
    make_label_set(dataset, "rules", "report", {study: {"edema": "present"} for study in studies[:3]})
    return f"/datasets/{dataset.pk}/studies/"


def test_the_pages_of_a_search_hold_each_match_once_however_it_matched(client, address):
    pages = [client.get(address, {"q": "heart"})]
    while link := re.search(r'rel="next" href="([^"]+)"', pages[-1].text):
        pages.append(client.get(address + html.unescape(link[1])))

    keys = [[study.key for study in page.context["page"]] for page in pages]
    assert keys == [["a", "heart-b"], ["heart-d", "e"], ["f"]]


@pytest.mark.parametrize(
    ("query", "heading"),
    [
        ({}, "6 studies"),
        ({"split": "train"}, "6 studies"),
        ({"finding": "edema"}, "3 studies"),
        ({"lacks": "frontal"}, "6 studies"),
        ({"lacks": "report"}, "1 study"),
        ({"q": "heart"}, "count them"),
        ({"q": "heart", "count": 1}, "5 studies"),
        ({"finding": "edema", "split": "train", "count": 1}, "3 studies"),
    ],
)
def test_a_list_says_how_long_it_is_or_offers_to_count(client, address, query, heading):
    assert f">{heading}<" in client.get(address, query).text


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no text index")
@pytest.mark.parametrize(
    ("table", "lookup", "index"),
    [
        (Report, {"text__icontains": "heart"}, "report"),
        (Patient, {"key__iexact": "heart"}, "patient_key"),
        (Identity, {"patient_name__icontains": "heart"}, "patient_name"),
        (StudyLabels, {"labels__contains": {"edema": "present"}}, "labels"),
    ],
)
def test_the_text_index_fits_the_lookups_that_django_writes(db, table, lookup, index):
    connection.cursor().execute("SET LOCAL enable_seqscan = off")
    assert f"search_by_{index}" in table.objects.filter(**lookup).explain()

import re

import pytest
from django.urls import reverse

from studies.models import Dataset, Schedule
from studies.pacs import views
from tests.factories import make_dataset, make_user
from tests.hospital import run_jobs, study_numbered, xray
from tests.pacs_server import TOKEN

SEARCH = {"since": "2026-01-01", "modalities": "cr, dx"}


@pytest.fixture
def ward(db, pacs):
    pacs.objects += [xray(1, StudyDescription="<b>Chest</b>"), xray(2), xray(3)]
    return make_dataset(clinical=True)


def post(client, name, dataset, **fields):
    return client.post(reverse(f"pacs:{name}", args=[dataset.pk]), SEARCH | fields)


def test_a_clinician_pages_through_the_results_and_pulls_the_ticked(client, ward, monkeypatch):
    monkeypatch.setattr(views, "ROWS", 2)
    client.force_login(make_user("clinician", is_clinician=True))
    first = post(client, "results", ward).text
    assert "Müller, Zoë" in first
    assert "&lt;b&gt;Chest" in first
    assert "ACC0003" not in first
    ticked = re.findall(r'name="study" value="(.+?)"', post(client, "results", ward, start=2).text)
    post(client, "pull", ward, study=ticked)
    assert run_jobs()[0].queue == "exchange"
    assert list(ward.studies.all()) == [study_numbered(3)]
    assert post(client, "results", ward, start=2).text.count('badge done">Pulled') == 1


def test_a_researcher_sees_no_identifier_and_cannot_search_by_one(researcher_client, ward, pacs):
    page = post(researcher_client, "results", ward, patient_id="MRN0002").text
    assert page.count('name="study"') == 3
    assert not re.search(rf"Müller|MRN000|ACC000|1\.2\.826|{TOKEN}|{pacs.server_port}", page)


def test_a_researcher_makes_a_dataset_and_feeds_it_on_a_schedule(researcher_client, pacs):
    researcher_client.post(reverse("admin:launch", args=["pull-studies"]), {"dataset": "new", "clinical": "on"})
    dataset = Dataset.objects.get(name="new", clinical=True)
    assert "1 to 10,080 minutes" in post(researcher_client, "schedule", dataset, minutes="soon").text
    post(researcher_client, "schedule", dataset, minutes=5, description="chest")
    assert Schedule.objects.get().search == {"modalities": ["CR", "DX"], "description": "chest"}
    post(researcher_client, "stop", dataset)
    assert not Schedule.objects.exists()


def test_a_failed_search_says_why_and_keeps_what_was_typed(researcher_client, ward, pacs):
    pacs.script = lambda request: 401
    response = post(researcher_client, "results", ward, description="thorax")
    assert response.status_code == 422
    assert "Check the token" in response.text
    assert 'value="thorax"' in response.text

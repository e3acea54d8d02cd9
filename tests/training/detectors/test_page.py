import pytest
from django.urls import reverse
from django.utils.html import strip_tags
from playwright.sync_api import expect

from accounts.models import Entry
from inference.detectors.stored import detectors_for
from jobs.models import Job
from studies.grants import grant
from studies.models import Blinding
from tests.detectors import effusion_ward, stored_detector
from tests.factories import make_dataset, make_study, make_user


@pytest.fixture
def detector(db):
    return stored_detector(make_dataset())


def dial_of(detector):
    return reverse("detectors:dial", args=[detector.pk, "cardiomegaly"])


def words(response):
    return " ".join(strip_tags(response.text.replace("><", "> <")).split())


def test_dial_counts_catches_and_false_alarms_and_sets_nothing_until_asked(detector, researcher_client):
    # At 75% the 20 negatives above 60 are false alarms, and the 16 positives from 60.5 on are caught.
    tried = words(researcher_client.get(dial_of(detector), {"percent": 75}))
    assert all(each in tried for each in ("200 have cardiomegaly", "Caught 160", "Missed 40", "False alarms 200"))
    assert "Not set yet" in tried and detector.calibrations.first().specificity == pytest.approx(0.9)

    page = words(researcher_client.post(dial_of(detector), {"percent": 75}, follow=True))

    assert detector.calibrations.first().threshold == pytest.approx(0.6025)
    assert all(each in page for each in ("Was chosen", "Against reports", "No skill"))
    assert Entry.objects.filter(what__endswith="to a specificity of 75.0%").exists()


@pytest.mark.parametrize("percent", ["", "nan", "49", "101", "most"])
def test_impossible_specificity_changes_nothing(detector, researcher_client, charts_as_numbers, percent):
    page = researcher_client.post(dial_of(detector), {"percent": percent}, follow=True)

    assert "from 50% to 100%" in page.text and detector.calibrations.first().chosen_specificity is None


def test_detector_needs_all_its_datasets_and_no_blinding_in_any(detector, client):
    user, second = make_user("ada", is_researcher=True, has_every_dataset=False), make_dataset("second")
    grant(user, detector.datasets.get())
    detector.datasets.add(second)
    assert not detectors_for(user)

    grant(user, second)
    Blinding.objects.create(user=user, study=make_study(second), reason="reader_study:1")
    client.force_login(user)

    assert "AUC" not in words(client.get(detector.get_absolute_url()))
    assert client.post(dial_of(detector), {"percent": 75}).status_code == 403


def test_nobody_moves_the_operating_point_of_a_dataset_that_they_were_not_given(detector, client, charts_as_numbers):
    user = make_user("ada", is_researcher=True, has_every_dataset=False)
    grant(user, detector.datasets.get())
    detector.detections.create(study=make_study(make_dataset("clinic")), scores={})
    client.force_login(user)

    page = client.post(dial_of(detector), {"percent": 75}, follow=True)

    assert "you were not given" in page.text and detector.calibrations.first().chosen_specificity is None


def test_admin_launches_training_on_several_datasets(researcher_client):
    wards = [effusion_ward(name, train=1, validation=0, test=0) for name in ("east", "west")]
    form = {"datasets": ["east", "west"], "name": "finder", "encoder": "a/b", "seed": 0}

    researcher_client.post(reverse("admin:launch", args=["train-detector"]), form)

    assert Job.objects.get(kind="train_detector").arguments["dataset_ids"] == [ward.pk for ward in wards]


@pytest.mark.system
def test_dial_works_from_the_keyboard(sign_in, researcher):
    detector, page = stored_detector(make_dataset()), sign_in(researcher)
    page.goto(detector.get_absolute_url())

    page.get_by_label("Specificity").press("End")
    expect(page.locator("#point")).to_contain_text("Not set yet")
    page.get_by_role("button", name="Set the operating point").press("Enter")

    expect(page.locator("#point")).to_contain_text("Was chosen")
    assert detector.calibrations.first().specificity == 1

import pytest

from jobs.models import Job
from tests.factories import make_dataset, make_label_set, make_user
from tests.training.wards import SILENT, STATING, add_studies, labelled
from training.models import HiddenRate, ScarCheck


@pytest.fixture
def ward(db):
    dataset = make_dataset()
    studies = add_studies(dataset, [STATING] * 2 + [SILENT] * 4)
    labelled(dataset)
    truth = {study: {"cardiomegaly": "present" if index < 3 else "absent"} for index, study in enumerate(studies)}
    make_label_set(dataset, "readers", "image", truth)
    return dataset


@pytest.fixture
def url(ward):
    return f"/datasets/{ward.pk}/hidden-rates/"


def test_sources_stand_side_by_side_and_lead_to_the_sweep(researcher_client, command, url):
    command("hidden_rates", "--dataset", "ward", "--reference", "readers")
    command("hidden_rates", "--dataset", "ward", "--set", "cardiomegaly=0.12")
    response = researcher_client.get(url)
    assert "0.250 <small>[0.046, 0.699]" in response.text
    assert 'value="0.12"' in response.text
    filled_in = (
        researcher_client.post(url, {"cardiomegaly": "0.12", "train": "typed/&sweep=on"}, follow=True)
        .context["form"]
        .initial
    )
    asked = {"method": "pu-dpo", "subtypes": "cardiomegaly", "rate_source": "typed", "sweep": True}
    assert asked.items() <= filled_in.items()


def test_typed_rates_are_stored_added_and_removed(researcher_client, url):
    researcher_client.post(url, {"cardiomegaly": "0", "other_subtype": "edema/mild", "other_rate": "0.2"})
    assert {rate.subtype: rate.rate["value"] for rate in HiddenRate.objects.all()} == {
        "cardiomegaly": 0,
        "edema/mild": 0.2,
    }
    researcher_client.post(url, {"cardiomegaly": "0.3", "edema/mild": ""})
    assert [(rate.subtype, rate.rate["value"]) for rate in HiddenRate.objects.all()] == [("cardiomegaly", 0.3)]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"cardiomegaly": "12"}, "from 0 to under 1"),
        ({"cardiomegaly": "much"}, "Enter a number"),
        ({"other_subtype": "edema"}, "both its name and its rate"),
        ({"other_subtype": "gout", "other_rate": "0.1"}, "no finding"),
    ],
)
def test_a_wrong_typed_rate_is_refused_in_words(researcher_client, url, typed, message):
    response = researcher_client.post(url, typed)
    assert (response.status_code, message in response.text, HiddenRate.objects.exists()) == (422, True, False)


def test_a_failing_scar_check_is_said_beside_the_subtype(researcher_client, ward, url):
    sets = {"label_set": ward.label_sets.get(name="rules"), "reference": ward.label_sets.get(name="readers")}
    ScarCheck.objects.create(**sets, finding="cardiomegaly", labeled=46, hidden=102, mmd2=0.0079, p_value=0.016)
    page = researcher_client.get(url).text
    assert "Fails the SCAR check" in page
    assert "look different from those that they state" in page


def test_a_dataset_without_labels_says_what_to_do(researcher_client):
    assert "Label them first" in researcher_client.get(f"/datasets/{make_dataset().pk}/hidden-rates/").text


def test_the_page_is_for_researchers(client, url):
    client.force_login(make_user("clinician", is_clinician=True))
    assert client.get(url).status_code == client.post(url, {"cardiomegaly": "0.1"}).status_code == 403


@pytest.mark.parametrize(("slug", "queue"), [("hidden-rates", "cpu"), ("scar-check", "gpu")])
def test_the_admin_launches_it(researcher_client, ward, slug, queue):
    form = {"dataset": "ward", "source": "radiologists", "seed": 0}
    assert researcher_client.post(f"/admin/launch/{slug}/", form).status_code == 422
    form["reference"] = ward.label_sets.get(name="readers").pk
    assert researcher_client.post(f"/admin/launch/{slug}/", form).status_code == 302
    assert Job.objects.get().queue == queue

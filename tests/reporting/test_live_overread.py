import pytest

from inference.models import Calibration, Preference, ReportModel
from reporting.live_overread.requests import overread_when_due
from reporting.models import Overread
from studies.models import LabelSet
from tests.factories import make_dataset
from tests.hospital import run_jobs, study_numbered, xray
from tests.reporting.review.drafts import clinicians
from tests.studies.listening.test_messages import arrive
from tests.studies.listening.wires import result
from tests.world import signed_in
from training.readings import readings_of


def scored(dataset, number, **scores):
    model, _ = ReportModel.objects.get_or_create(name="scribe", backbone="never/loaded")
    dataset.activations.get_or_create(model=model)
    scores = {"cardiomegaly": -5, "pneumothorax": -5} | scores
    for finding in scores:
        Calibration.objects.get_or_create(model=model, finding=finding, slope=1, threshold=0.5, skilled=True)
    Preference.objects.create(model=model, study=study_numbered(number), scores=scores)


def raised():
    overread_when_due()
    assert all(job.state == "done" for job in run_jobs())
    return {(each.study.identity.accession[-1], each.finding): each.state for each in Overread.objects.all()}


@pytest.fixture
def clinic(db):
    arrive(dataset := make_dataset(clinical=True), *map(xray, (1, 2, 3)))
    return dataset


def test_the_cap_keeps_the_likeliest_and_never_an_urgent_finding_out(clinic, command):
    scored(clinic, 1, cardiomegaly=1)
    scored(clinic, 2, cardiomegaly=3, pneumothorax=1)
    scored(clinic, 3, cardiomegaly=4)
    command("cap_overreads", "--dataset", clinic, "--per-day", 1)
    arrive(clinic, result("The lungs are clear.", status="P"))
    assert raised() == {}

    arrive(
        clinic, result("The lungs are clear."), result("No pneumothorax.", study=2), result("Cardiomegaly.", study=3)
    )
    expected = {("1", "cardiomegaly"): "capped", ("2", "cardiomegaly"): "waiting", ("2", "pneumothorax"): "waiting"}
    assert raised() == raised() == expected

    arrive(clinic, result("Small left pneumothorax.", study=2, status="C"))
    assert raised() == expected | {("2", "pneumothorax"): "corrected"}


def test_a_verdict_counts_in_the_yield_and_gives_no_hidden_rate(clinic):
    for number in (1, 2):
        scored(clinic, number, cardiomegaly=2)
    arrive(clinic, result("The lungs are clear.", author="bo"), result("The lungs are clear.", study=2, author="ADA"))
    raised()
    client = signed_in(*clinicians("ada"))
    (own, _), (peers, _) = client.get("/overreads/").context["rows"]
    assert (own.study, own.is_own, peers.is_own) == (study_numbered(2), True, False)
    assert "The lungs are clear" in client.get(own.get_absolute_url()).text

    assert client.post(own.get_absolute_url(), {"verdict": "agreed"}).url == peers.get_absolute_url()
    client.post(peers.get_absolute_url(), {"verdict": "disagreed"})
    assert "settled meanwhile" in client.post(peers.get_absolute_url(), {"verdict": "agreed"}, follow=True).text

    (found,) = client.get(f"/datasets/{clinic.pk}/live-overread/").context["yields"]
    verdicts = LabelSet.objects.get()
    assert found.agreed.value == 0.5 and sorted(row.labels["cardiomegaly"] for row in verdicts.rows.all()) == [
        "absent",
        "present",
    ]
    assert verdicts.draft_in_view and not verdicts.for_hidden_rates and not readings_of(clinic)

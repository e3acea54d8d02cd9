import pytest
from django.core.management import CommandError
from django.urls import reverse
from pydicom.uid import JPEGLSLossless

from clients import dicomweb
from reporting.exchange.models import Delivery
from reporting.review.editing import ReportEdit
from reporting.review.signing import add_addendum, sign
from studies.models import Image, Report, Study
from tests.factories import make_user
from tests.hospital import SINCE, run_jobs, signed, study_numbered, xray
from tests.reporting.exchange.test_exporting import dsrdump
from tests.system.orthanc import PASSWORD, Orthanc
from webapp.routines import send_due_reports

pytestmark = pytest.mark.system

PULL = ("pull_studies", "--dataset", "clinic", "--clinical", *SINCE)


@pytest.fixture
def orthanc(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(dicomweb, "PAGE", 2)
    monkeypatch.setattr(dicomweb, "FIRST_WAIT_MILLISECONDS", 2)
    server = Orthanc(tmp_path)
    server.start()
    settings.PACS_URL = server.url
    yield server
    server.kill()


@pytest.fixture
def clinician(db):
    return make_user("jnunez", is_clinician=True, first_name="José", last_name="Núñez")


def after_call(monkeypatch, owner, method, number, action):
    """Does the action as soon as the method has returned for the `number`th time."""
    original, calls = getattr(owner, method), []

    def watched(*arguments):
        calls.append(original(*arguments))
        if len(calls) == number:
            action()
        return calls[-1]

    monkeypatch.setattr(owner, method, watched)


def test_a_study_is_pulled_drafted_signed_and_stored_back(command, orthanc, clinician, tiny_model, client, tmp_path):
    compressed = xray(1, "LL")
    compressed.compress(JPEGLSLossless, generate_instance_uid=False)
    orthanc.add(xray(1), compressed, xray(2, Modality="DX"), xray(3), xray(4), xray(5, Modality="CT"))
    orthanc.add(xray(6, StudyDate="20251231"))
    found = command("search_pacs", *SINCE, "--patient-name", "Müller, Zo", "--description", "chest")["studies"]
    assert sorted(study["accession"] for study in found) == ["ACC0001", "ACC0002", "ACC0003", "ACC0004"]
    assert command(*PULL, "--accession", "ACC0001")["studies"] == 1
    study = study_numbered(1)
    assert (study.images.count(), study.identity.display_name) == (2, "Müller, Zoë")

    study.dataset.activations.create(model=tiny_model)
    command("draft_new", "--dataset", "clinic")
    review = study_numbered(1).review
    report = sign(review, clinician, ReportEdit("Épanchement pleural à gauche.", "Effusion.", base=review.version))
    assert (report.model, report.outcome) == (tiny_model, "edited")
    client.force_login(clinician)
    client.post(reverse("exchange:send", args=[study.pk]))
    send_due_reports()
    assert run_jobs()[0].result["stored"] == 1

    (stored,) = orthanc.reports()["ACC0001"]
    (tmp_path / "stored.dcm").write_bytes(orthanc.ask(f"/instances/{stored}/file").content)
    assert all(words in dsrdump(tmp_path / "stored.dcm") for words in ("Épanchement pleural à", "Núñez^José", "Müller"))
    assert (len(orthanc.ask("/studies").json()), len(orthanc.ask("/patients").json())) == (6, 6)

    add_addendum(report, clinician, "À droite.")
    command("send_reports", "--dataset", "clinic")
    assert {accession: len(ids) for accession, ids in orthanc.reports().items()} == {"ACC0001": 2}
    assert command(*PULL)["pulled"] == 3
    assert not Report.objects.exists()


def test_with_orthanc_stopped_midway_nothing_is_lost_or_doubled(command, orthanc, clinician, monkeypatch):
    numbers = range(1, 6)
    orthanc.add(*(xray(number, view) for number in numbers for view in ("PA", "LL")))
    after_call(monkeypatch, dicomweb.Pacs, "retrieve", 5, orthanc.kill)
    with pytest.raises(CommandError, match=r"cannot be reached.*kept: 2") as caught:
        command(*PULL)
    assert PASSWORD not in str(caught.value)
    assert (Study.objects.count(), Image.objects.count()) == (2, 4)
    orthanc.start()
    assert command(*PULL)["pulled"] == 3
    assert (Study.objects.count(), Image.objects.count()) == (5, 10)

    def kill_before_the_answer_arrives():
        orthanc.kill()
        raise dicomweb.requests.ConnectionError

    for number in numbers:
        signed(study_numbered(number), clinician)
    after_call(monkeypatch, dicomweb.DICOMwebClient, "store_instances", 3, kill_before_the_answer_arrives)
    with pytest.raises(CommandError, match="The reports wait"):
        command("send_reports", "--dataset", "clinic")
    assert Delivery.objects.exclude(stored=None).count() == 2
    orthanc.start()
    assert len(orthanc.reports()) == 3
    after_call(monkeypatch, dicomweb.DICOMwebClient, "store_instances", 3, lambda: pytest.fail("One was sent twice."))
    assert command("send_reports", "--dataset", "clinic")["unsent"] == 0
    assert {accession: len(ids) for accession, ids in orthanc.reports().items()} == {f"ACC000{n}": 1 for n in numbers}

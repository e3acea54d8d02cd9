from unittest.mock import Mock

import pytest
from django.core.management import CommandError
from django.db import IntegrityError, connection, transaction
from django.urls import reverse

from accounts.models import Entry
from annotation.models import Reading
from inference.models import ReportModel
from jobs.models import Job, State
from reporting.models import SignedReport
from studies.datasets.summary import totals
from studies.models import Patient, Study
from tests.factories import make_dataset, make_study, make_user
from tests.hospital import SINCE, study_numbered, xray
from tests.studies.images.dicom_factory import saved
from tests.workflows.department import ONLY_OF_THE_FIRST, all_files, all_rows, experiment_with_a_file
from workflows.deletion.dependents import Dependents


def traces(settings, *more):
    """The tables and files that hold a name, a number or a word of the first patient."""
    places = {name: str(rows).encode() for name, rows in all_rows().items()} | all_files(settings.OVERREAD_HOME)
    words = (ONLY_OF_THE_FIRST, "Zeppelin", "MRN0001", "ACC0001", *more)
    return {name for name, content in places.items() if any(word.encode() in content for word in words)}


@pytest.mark.django_db(transaction=True)
def test_no_trace_of_an_erased_patient_stays_and_no_import_brings_them_back(
    command, department, pacs, settings, client, tmp_path, monkeypatch
):
    pacs.objects += [xray(5, patient=1, BurnedInAnnotation="YES"), xray(6, BurnedInAnnotation="YES")]
    command("pull_studies", "--dataset", "research", *SINCE)
    image, key = study_numbered(1).frontal_image, study_numbered(1).patient.key
    versions = [version.path for version in image.versions.all()]
    client.force_login(department.clinician)
    client.get(reverse("images:thumbnail", args=[image.pk]))
    assert totals(department.clinic)["studies"] == 4
    thumbnails, figures = (list(settings.CACHE_FOLDER.glob(pattern)) for pattern in ("??/*", "figures/*"))
    assert thumbnails and figures
    assert {"annotation.Reading", "reporting.Addendum", "training.Pair", "jobs.Job"} < traces(settings)

    foreseen = command("erase_patient", "MRN0001", "--dataset", "clinic")
    assert (foreseen["models"], foreseen["counts"]["Signed reports"]) == (["first", "second"], 1)
    assert "research" in foreseen["notes"][0]
    assert image.path.exists()

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Dependents, "delete", Mock(side_effect=KeyboardInterrupt))
        command("erase_patient", "MRN0001", "--everywhere", "--yes")
    erased = command("erase_patient", "MRN0001", "--everywhere", "--yes")
    assert (erased["datasets"], erased["models"]) == (["clinic", "research"], ["first", "second"])
    assert traces(settings, image.digest, key) == set()
    assert not any(path.exists() for path in (image.path, *versions, *thumbnails, *figures))
    connection.check_constraints()

    assert (Study.objects.count(), Reading.objects.count(), SignedReport.objects.count()) == (6, 3, 1)
    assert [totals(department.clinic)[what] for what in ("studies", "images", "reports")] == [3, 3, 3]
    (example,) = department.run.folder.examples("train")
    assert example.input.frontal.path == study_numbered(2).frontal_image.path
    assert len(list(settings.FILE_STORE.glob("incoming/*/*/*.dcm"))) == 1
    assert [model.name for model in ReportModel.objects.exclude(notes=[])] == ["second", "first"]
    assert Entry.objects.filter(what__contains="Erased a patient", what__endswith="first, second").count() == 2
    with pytest.raises(IntegrityError), transaction.atomic():
        SignedReport.objects.update(findings="The seal is back.")

    pacs.requests.clear()
    for dataset in ("clinic", "later"):
        assert "withdrawn" in " ".join(command("pull_studies", "--dataset", dataset, *SINCE)["notes"])
    assert not any("1.2.826.4.1/" in request for request in pacs.requests)
    (skipped,) = command("import_studies", saved(xray(7, patient=1), tmp_path / "7"), "--dataset", "clinic")["skipped"]
    assert "withdrawn" in skipped["reason"]
    assert not any(b"MRN0001" in content for content in all_files(settings.FILE_STORE).values())

    command("readmit_patient", "MRN0001")
    assert command("pull_studies", "--dataset", "research", *SINCE, "--patient-id", "MRN0001")["studies"] == 4


def test_leaving_research_does_not_take_a_patient_off_the_worklist(command, pacs):
    pacs.objects.append(xray(1))
    for name in ("research", "twin"):
        command("pull_studies", "--dataset", name, *SINCE)
    command("erase_patient", Patient.objects.first().key, "--dataset", "research", "--yes")
    assert Study.objects.get().frontal_image.path.exists()
    pacs.objects.append(xray(2, patient=1))
    pulled = [command("pull_studies", "--dataset", name, *SINCE)["studies"] for name in ("research", "clinic")]
    assert pulled == [0, 2]


def test_a_public_collections_number_means_nobody_in_another_and_originals_stay(command, tmp_path):
    for name in ("nih", "openi"):
        make_study(make_dataset(name), patient="13")
    with pytest.raises(CommandError, match="Name the dataset: nih, openi"):
        command("erase_patient", "13", "--everywhere", "--yes")
    command("import_studies", saved(xray(1), tmp_path / "1"), "--dataset", "indexed", "--in-place")
    assert "imported in place" in command("erase_patient", "MRN0001", "--everywhere", "--yes")["notes"][0]
    assert (tmp_path / "1").exists()
    assert Study.objects.count() == 2


def test_a_stopped_experiment_goes_with_its_texts_and_a_finished_one_stays(command):
    make_study(dataset := make_dataset(), patient="13")
    stopped, finished = (experiment_with_a_file(dataset, state) for state in (State.CANCELLED, State.DONE))
    assert command("erase_patient", "13", "--dataset", "ward", "--yes")["counts"]["Experiments"] == 1
    assert [experiment.folder.path.exists() for experiment in (stopped, finished)] == [False, True]
    assert list(dataset.experiments.values_list("job", flat=True)) == [finished.job_id]
    assert not Job.objects.filter(pk=stopped.job_id).exists()


def test_an_administrator_erases_on_purpose_and_not_under_a_running_job(client, db):
    study = make_study(make_dataset(), patient="13")
    job = Job.objects.create(kind="train", queue="gpu", dataset_name="ward", state="running")
    client.force_login(make_user("administrator", is_superuser=True))
    address, form = reverse("erasure:erase"), {"patient": "13", "dataset": "ward"}
    assert "What would go" in client.post(address, form | {"confirmation": "yes"}).text
    assert f"Job {job.pk} is at work" in client.post(address, form | {"confirmation": "erase"}).text
    assert study.frontal_image.path.exists()
    job.delete()
    assert "Erased from ward" in client.post(address, form | {"confirmation": "erase"}).text
    assert not Patient.objects.exists()

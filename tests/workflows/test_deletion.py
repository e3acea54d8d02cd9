import os
from unittest.mock import Mock

import pytest
from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.urls import reverse

from errors import UserError
from inference.models import Draft, ReportModel
from jobs.lifecycle import create_job
from jobs.models import Job, State
from storage.store_lock import storing
from studies.grants import grant
from studies.images.storage import store
from studies.importing.requests import ImportRequest
from studies.models import Dataset, Image
from tests.factories import make_dataset, make_study, make_user
from tests.hospital import SINCE, run_jobs
from tests.studies.importing.files import radiograph
from tests.training.wards import labelled
from tests.workflows.department import all_files, all_rows, experiment_with_a_file, trained
from tests.workflows.traces import PATIENT, leave_traces_of_the_patient, traces, uploaded
from training.models import PairSet, Run
from webapp.routines import remove_abandoned_originals
from workflows.deletion.leftovers import remove_leftovers
from workflows.deletion.stored_files import no_other_removal


def test_what_readings_models_or_signed_reports_depend_on_is_kept_with_the_reason(command, department):
    before = all_rows(), all_files(settings.FILE_STORE)
    refusals = {
        ("delete_dataset", "clinic"): r"Signed.*: 2.*readings.*: trial.*Models.*: first, second, unrelated",
        ("delete_model", "first"): r"Signed reports depend on it: 2\. Models .*: second\.",
        ("delete_model", "backbone"): r"Models .*: first, second\.",
        ("delete_label_set", "rules", "--dataset", "clinic"): r"Models .*: first\.",
        ("delete_label_set", "trial/or", "--dataset", "clinic"): "people's answers",
    }
    for arguments, reason in refusals.items():
        with pytest.raises(CommandError, match=f"is kept.*{reason}"):
            command(*arguments, "--yes")
    assert command("delete_dataset", "research")["with_it"] == {"Studies": 4, "Images": 4}
    assert (all_rows(), all_files(settings.FILE_STORE)) == before

    command("pull_studies", "--dataset", "twin", *SINCE)
    shared = [image.path for image in Image.objects.filter(study__dataset=department.research)]
    command("delete_dataset", "research", "--yes")
    assert all(path.exists() for path in shared)
    command("delete_dataset", "twin", "--yes")
    assert not any(path.exists() for path in shared)
    assert all(image.path.exists() for image in Image.objects.all())
    assert set(Job.objects.values_list("dataset_name", flat=True)) == {"clinic", ""}
    connection.check_constraints()


def test_deleting_a_model_frees_its_label_set_and_its_dataset(command):
    dataset = make_dataset()
    study = make_study(dataset, "Mild cardiomegaly.")
    run = trained(PairSet.objects.create(dataset=dataset, label_set=labelled(dataset)), {study: "Text."})
    dataset.label_sets.update(kind="table")
    activation = dataset.activations.create(model=run.model)
    with pytest.raises(CommandError, match="active model of: ward"):
        command("delete_model", "first", "--yes")
    activation.delete()
    with no_other_removal(), pytest.raises(CommandError, match="A backup"):
        command("delete_model", "first", "--yes")

    assert command("delete_model", "first", "--yes")["with_it"] == {"Runs": 1}
    assert not Run.objects.exists()
    assert not run.folder.path.exists()
    assert command("delete_label_set", "rules", "--dataset", "ward", "--yes")["with_it"] == {"Pair sets": 1}
    command("delete_dataset", "ward", "--yes")
    assert all_files(settings.FILE_STORE) == {}
    connection.check_constraints()


def test_a_datasets_experiments_go_with_it_and_leave_no_file(command):
    experiment = experiment_with_a_file(make_dataset(), State.DONE)
    assert command("delete_dataset", "ward", "--yes")["with_it"] == {"Experiments": 1}
    assert not experiment.folder.path.exists()


def test_the_page_asks_for_the_name_and_reaches_no_dataset_that_the_user_lacks(client, db):
    own, other = make_dataset("own"), make_dataset("other")
    model = ReportModel.objects.create(name="shared", dataset=own)
    Draft.objects.create(model=model, study=make_study(other))
    grant(researcher := make_user("researcher", is_researcher=True, has_every_dataset=False), own)
    client.force_login(researcher)
    assert "not given" in client.post(reverse("deletion:model", args=[model.pk]), {"name": "shared"}).text

    Draft.objects.all().delete()
    client.post(reverse("deletion:model", args=[model.pk]), {"name": "shared"})
    address = reverse("deletion:dataset", args=[own.pk])
    assert client.post(address, {"name": "other"}).status_code == 422
    job_page = client.post(address, {"name": "own"}).url
    assert Dataset.objects.count() == 2
    run_jobs()
    assert list(Dataset.objects.all()) == [other]
    assert "Deleted the dataset own." in client.get(job_page).text


def test_a_queued_deletion_heeds_what_came_meanwhile(command):
    dataset = make_dataset()
    assert command("delete_dataset", "ward", "--yes", "--queue")["queued"]
    ReportModel.objects.create(name="late", dataset=dataset)
    assert "Models depend on it" in run_jobs()[0].error
    assert Dataset.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_no_byte_of_a_deleted_dataset_stays_though_the_deletion_is_interrupted(command, client, tmp_path, monkeypatch):
    leave_traces_of_the_patient(command, client, tmp_path)
    command("import_studies", radiograph(tmp_path / "other" / "a.dcm", 3), "--dataset", "other")
    with monkeypatch.context() as patch, pytest.raises(CommandError, match="Interrupted"):
        patch.setattr("workflows.deletion.requests.remove_leftovers", Mock(side_effect=KeyboardInterrupt))
        command("delete_dataset", "clinic", "--yes")
    assert command("delete_dataset", "clinic", "--yes")["deleted"]
    assert traces(*PATIENT.values(), "Other^Olga") == set()
    assert list(all_files(settings.FILE_STORE)) == [Image.objects.get().location]
    assert not list(settings.CACHE_FOLDER.glob("??/*"))
    assert not list(settings.CACHE_FOLDER.glob("figures/*"))


def test_a_removal_waits_for_the_row_of_a_file_that_is_being_stored(db, monkeypatch):
    monkeypatch.setattr("storage.store_lock.SECONDS_WAITED", 0)
    with storing():
        _, location = store(b"pixels", ".png")
        with pytest.raises(UserError, match="An import"):
            remove_leftovers()
        assert list(all_files(settings.FILE_STORE)) == [location]
    remove_leftovers()
    assert all_files(settings.FILE_STORE) == {}


def test_an_unfinished_run_keeps_the_image_that_was_replaced_under_it(db):
    study = make_study(dataset := make_dataset(), "Mild cardiomegaly.")
    run = trained(PairSet.objects.create(dataset=dataset, label_set=labelled(dataset)), {study: "Text."})
    Run.objects.update(model=None)
    Image.objects.update(location="images/another.png")
    remove_leftovers()
    assert [example.input.frontal.path.exists() for example in run.folder.examples("train")] == [True]


def test_an_upload_that_nothing_needs_goes_after_a_week(researcher, tmp_path):
    fresh, forgotten, queued = (uploaded(radiograph(tmp_path / "a.dcm"), researcher) for _ in range(3))
    create_job(ImportRequest(source=str(queued), dataset="ward").plan())
    for path in (forgotten, queued):
        os.utime(path.parent, (0, 0))
    remove_abandoned_originals()
    assert [path.exists() for path in (fresh, forgotten, queued)] == [True, False, True]

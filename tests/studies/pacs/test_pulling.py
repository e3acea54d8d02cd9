import json
from datetime import timedelta

import pydicom
import pytest
from django.core.management import CommandError
from django.utils import timezone

from jobs.inline import run_inline
from jobs.models import Job, LogLine
from studies.importing.requests import plan_decisions
from studies.importing.sources import incoming_folder
from studies.models import Conflict, Image, Import, Report, Schedule, Study
from studies.pacs import pulling
from studies.pacs import requests as job_kinds
from studies.pacs.feeding import start_due_pulls
from tests.hospital import SINCE, run_jobs, study_numbered, xray
from tests.pacs_server import TOKEN
from tests.studies.importing.files import structured_report


@pytest.fixture
def pull(command, pacs):
    return lambda *flags: command("pull_studies", "--dataset", "ward", *SINCE, *flags)


def retrievals(pacs):
    return sum("/series/" in request for request in pacs.requests)


def next_turn():
    Schedule.objects.update(next_turn=timezone.now())
    start_due_pulls()
    return run_jobs()[0]


def test_a_pull_goes_through_the_importer_and_a_second_fetches_only_what_is_new(pull, pacs, tmp_path):
    report = structured_report(
        tmp_path / "sr", "Large heart.", 1, StudyInstanceUID="1.2.826.4.1", SeriesInstanceUID="1.2.3.9"
    )
    pacs.objects += [xray(1), pydicom.dcmread(report), xray(2, Modality="DX"), xray(3, Modality="CT")]
    pacs.objects += [xray(2, "AP", Modality="CT"), xray(4, StudyDate="20251231")]
    first = pull()
    assert (first["found"], first["pulled"], first["studies"], first["skipped"], retrievals(pacs)) == (2, 2, 2, [], 3)
    assert Report.objects.get().findings == "Large heart."
    assert not any(b"MRN000" in image.path.read_bytes() for image in Image.objects.all())
    assert not any(incoming_folder().iterdir())

    assert (pull()["pulled"], retrievals(pacs)) == (0, 3)
    pacs.objects.append(xray(2, "LL"))
    assert (pull()["pulled"], retrievals(pacs)) == (1, 4)
    assert (Study.objects.count(), Image.objects.count()) == (2, 3)


def test_a_study_that_the_pacs_gives_to_another_patient_is_fetched_again_and_held(pull, pacs, command):
    pacs.objects.append(xray(1))
    pull("--clinical")
    pacs.objects[0].update({"PatientID": "MRN0002", "PatientName": "Brambleton^Tobiah"})
    assert "under another patient" in pull()["skipped"][0]["reason"]
    assert Study.objects.get().identity.patient_id == "MRN0001"
    command("conflicts", "--dataset", "ward", "--apply", Conflict.objects.get().pk)
    assert (pull()["pulled"], Study.objects.get().identity.patient_id, Image.objects.count()) == (0, "MRN0002", 1)


def test_an_outage_keeps_whole_studies_and_the_same_command_goes_on(pull, pacs, monkeypatch):
    monkeypatch.setattr(pulling, "STUDIES_PER_PART", 2)
    pacs.objects += [xray(number, view) for number in range(1, 6) for view in ("LL", "PA")]
    pacs.script = lambda request: xray(4).SOPInstanceUID in request and 503
    with pytest.raises(CommandError, match=r"busy or down.*kept: 3"):
        pull("--clinical")
    assert (Study.objects.count(), Image.objects.count()) == (3, 6)
    assert not any(incoming_folder().iterdir())

    pacs.script = lambda request: None
    assert pull("--clinical")["pulled"] == 2
    assert (Study.objects.count(), Image.objects.count()) == (5, 10)
    assert study_numbered(4).identity.display_name == "Müller, Zoë"
    assert TOKEN not in json.dumps([list(Job.objects.values()), list(LogLine.objects.values())], default=str)


def test_an_object_that_is_refused_holds_up_no_other_and_is_asked_for_again(pull, pacs):
    pacs.objects += [xray(1), xray(2)]
    pacs.script = lambda request: xray(1).SOPInstanceUID in request and 406
    first = pull()
    assert (first["studies"], first["incomplete"]) == (1, 1)
    assert any("did not give whole" in note for note in first["notes"])
    pacs.script = lambda request: None
    assert pull()["studies"] == 2


def test_burned_in_text_is_held_back_as_in_any_import(pull, pacs):
    pacs.objects.append(xray(1, BurnedInAnnotation="YES"))
    (held,) = pull()["skipped"]
    assert pull()["studies"] == 0
    assert run_inline(plan_decisions(Import.objects.get(), [held["path"]], []), dataset_name="ward")["studies"] == 1
    assert not any(incoming_folder().iterdir())


def test_a_number_is_no_wildcard_and_a_pull_needs_bounds(command, pacs, settings):
    pacs.objects += [xray(1), xray(2, StudyDescription="Knee"), xray(3, PatientName="Other^One")]

    def found(*flags):
        return [study["accession"] for study in command("search_pacs", *flags)["studies"]]

    assert found("--patient-id", "MRN*") == []
    assert found("--patient-id", "MRN0002") == ["ACC0002"]
    assert found("--patient-name", "Müller, Z", "--description", "CHEST") == ["ACC0001"]
    with pytest.raises(CommandError, match="whole PACS"):
        command("pull_studies", "--dataset", "ward")
    settings.PACS_URL = ""
    with pytest.raises(CommandError, match="OVERREAD_PACS_URL"):
        command("pull_studies", "--dataset", "ward", *SINCE)


def test_a_token_file_is_read_for_each_request(command, pacs, settings, tmp_path):
    settings.PACS_TOKEN_FILE = tmp_path / "token"
    for token in ("first", "renewed"):
        settings.PACS_TOKEN_FILE.write_text(f"{token}\r\n")
        command("search_pacs")
    assert pacs.credentials == {"Bearer first", "Bearer renewed"}


def test_a_schedule_works_off_a_backlog_outlasts_an_outage_and_leaves_few_jobs(command, pacs, monkeypatch):
    monkeypatch.setattr(job_kinds, "MOST_BESIDE_DRAFTS", 2)
    today = timezone.localdate()
    long_ago = today - timedelta(30)
    pacs.objects += [xray(number, day=long_ago) for number in (1, 2, 3)]
    command("pull_studies", "--dataset", "ward", "--since", long_ago, "--every", 5)
    assert next_turn().result["pulled"] == 2

    pacs.script = lambda request: 503
    assert "busy or down" in next_turn().error
    assert Schedule.objects.get().since == long_ago
    pacs.script = lambda request: None
    assert next_turn().result["pulled"] == 1
    assert Schedule.objects.get().since == today - timedelta(2)

    start_due_pulls()
    assert not run_jobs()
    assert next_turn().result["pulled"] == 0
    pacs.objects.append(xray(4, day=today - timedelta(1)))
    assert next_turn().result["studies"] == 4
    assert Job.objects.filter(kind="scheduled_pull").count() == 3

    command("pull_studies", "--dataset", "ward", "--stop")
    assert not Schedule.objects.exists()

"""What imports leave of a patient beside their studies. Every byte of the home is searched afterwards."""

import shutil
import tarfile
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import CommandError

from jobs.models import Job
from studies.models import Conflict, Image, Import, ReportVersion, SourceFile, Study, WaitingReport
from tests.hospital import run_jobs
from tests.studies.images.dicom_factory import writing
from tests.studies.importing.files import picture, radiograph, reasons, structured_report, table, text, zipped
from tests.workflows.department import all_files
from tests.workflows.traces import (
    PATIENT,
    film,
    import_upload,
    killed,
    leave_traces_of_the_patient,
    others_film,
    traces,
)

pytestmark = pytest.mark.django_db(transaction=True)

CLINIC = ("--dataset", "clinic", "--clinical")
MARKED = {"BurnedInAnnotation": "YES"}


@pytest.fixture
def erase(command):
    def run(*scope):
        assert traces(*PATIENT.values())
        result = command("erase_patient", PATIENT["id"], *scope or ["--everywhere"], "--yes")
        assert traces(*PATIENT.values()) == set()
        stored = {name for name in all_files(settings.FILE_STORE) if name.startswith("images/")}
        assert stored == set(Image.objects.values_list("location", flat=True))
        return result

    return run


def release_held_files(client):
    for run in Import.objects.filter(files__outcome="held").distinct():
        client.force_login(run.user)
        client.post(f"{run.get_absolute_url()}decide/", {f"file-{one.pk}": "release" for one in run.files.all()})
    assert [job.error for job in run_jobs()] == [""]


def test_no_byte_names_a_patient_erased_from_a_clinic(command, client, erase, tmp_path):
    leave_traces_of_the_patient(command, client, tmp_path)
    erase("--dataset", "clinic")
    assert set(SourceFile.objects.values_list("path", flat=True)) == {"Other_Olga/a.dcm", "2.dcm"}


def test_no_byte_names_a_patient_erased_from_research_and_others_lose_nothing(command, client, erase, tmp_path):
    leave_traces_of_the_patient(command, client, tmp_path, "research", flags=())
    assert erase("--dataset", "research")["counts"]["Images that are held back"] == 1
    assert dict(SourceFile.objects.values_list("path", "outcome")) == {"Other_Olga/a.dcm": "imported", "2.dcm": "held"}
    assert Import.objects.filter(source=tmp_path / "export").exists()

    release_held_files(client)
    assert (Study.objects.count(), len(set(Study.objects.values_list("patient")))) == (2, 1)
    assert not list(settings.FILE_STORE.glob("incoming/*"))
    assert traces(*PATIENT.values()) == set()


def test_the_file_that_a_new_version_replaced_goes_too(command, erase, tmp_path):
    for version in ("v1.dcm", "v2.dcm"):
        film(tmp_path / "replaced" / version, SOPInstanceUID="1.2.3.9").replace(tmp_path / "replaced" / "a.dcm")
        command("import_studies", tmp_path / "replaced", *CLINIC)
    erase()
    assert all_files(settings.FILE_STORE) == {}


@pytest.mark.parametrize("how", ["held back", "killed", "failed", "a report alone"])
def test_somebody_without_a_study_is_found_erased_and_kept_out(command, erase, researcher, tmp_path, how):
    folder = film(tmp_path / "Zeppelin" / "a.dcm", **MARKED if how == "held back" else {}).parent
    if how == "held back":
        import_upload(folder / "a.dcm", "research", researcher)
    elif how == "killed":
        killed(command, "import_studies", folder, "--dataset", "research")
    elif how == "failed":
        tar = Path(shutil.make_archive(tmp_path / "export", "tar", folder))
        with tarfile.open(tar) as archive:
            archive.getmembers()
        assert import_upload(text(tar, tar.read_bytes()[: archive.offset]), "research", researcher).error
    else:
        report = structured_report(tmp_path / "sr" / "MRN70001.dcm", "Quentin has an effusion.", 90001, 70001)
        command("import_studies", others_film(report.with_name("other.dcm")).parent, *CLINIC)
        assert WaitingReport.objects.exists()
    with pytest.raises(CommandError, match="No such patient"):
        command("erase_patient", "MRN70009", "--everywhere", "--yes")
    erase()
    assert not WaitingReport.objects.exists()
    assert "withdrawn" in reasons(command("import_studies", folder, "--dataset", "later"))["a.dcm"]


def test_report_versions_and_conflicts_that_name_the_patient_go(command, erase, tmp_path):
    for day, words in enumerate(("No xylophone is seen.", "A xylophone is seen.")):
        structured_report(film(tmp_path / str(day) / "a.dcm").with_name("sr.dcm"), words, 90001, 70001)
        command("import_studies", tmp_path / str(day), *CLINIC)
    others_film(tmp_path / "olga" / "b.dcm", 90007)
    command("import_studies", others_film(tmp_path / "olga" / "a.dcm").parent, *CLINIC)
    corrected = film(tmp_path / "corrected" / "a.dcm", 90002)
    command("import_studies", corrected.parent, *CLINIC)
    rows = ("accession", "MRN", "name", "report"), ("ACC90007", "MRN70001", "Zeppelin, Quentin", "Edema.")
    command("attach_table", table(tmp_path / "ris.csv", *rows), "--dataset", "clinic")
    assert ReportVersion.objects.filter(text__contains="xylophone").count() == 2
    assert Conflict.objects.filter(study__identity__patient_id="MRN70002").count() == 2
    erase()
    assert not (Conflict.objects.exists() or traces("xylophone"))
    assert [study.identity.patient_name for study in Study.objects.all()] == ["Other^Olga"] * 2


def test_an_upload_whose_manifest_lists_the_patient_goes_whole(command, erase, researcher, tmp_path):
    rows = ("image", "MRN", "name"), ("1.png", "MRN70001", "Zeppelin, Quentin"), ("2.dcm", "MRN70002", "Other, Olga")
    table(picture(tmp_path / "export" / "1.png").with_name("studies.csv"), *rows)
    others_film(tmp_path / "export" / "2.dcm", **MARKED)
    import_upload(zipped(tmp_path / "export", tmp_path / "export.zip"), "research", researcher)
    erase()
    assert "Import it again" in SourceFile.objects.get().reason
    assert all_files(settings.FILE_STORE) == {}


@pytest.mark.system
def test_a_picture_that_is_held_for_the_name_in_its_pixels_goes(erase, researcher, tmp_path):
    named = picture(tmp_path / "export" / "1.png", writing("ZEPPELIN QUENTIN MRN70001"))
    table(named.with_name("studies.csv"), ("image", "MRN"), ("1.png", "MRN70001"))
    import_upload(zipped(named.parent, tmp_path / "export.zip"), "research", researcher)
    assert erase()["counts"]["Images that are held back"] == 1
    assert all_files(settings.FILE_STORE) == {}


def test_a_shared_source_that_is_named_after_the_patient_is_forgotten(command, erase, tmp_path):
    folder = film(tmp_path / "QuentinZeppelin and wife" / "1.dcm").parent
    others_film(folder / "2.dcm")
    command("import_studies", folder, "--dataset", "research")
    job = Job.objects.create(kind="draft", dataset_name="research", state="done", notes=["ACC90001 failed.", "Fine."])
    job.log.create(text=f"Cannot read {folder}/1.dcm")
    erase()
    job.refresh_from_db()
    assert job.notes[1] == "Fine."
    assert command("import_studies", folder.rename(tmp_path / "renamed"), "--dataset", "research")["images"] == 1


def test_a_namesake_and_another_hospitals_patient_of_that_id_keep_their_held_files(command, researcher, tmp_path):
    film(tmp_path / "export" / "1.dcm", IssuerOfPatientID="NORTH")
    radiograph(tmp_path / "export" / "2.dcm", 2, 70001, IssuerOfPatientID="SOUTH", PatientName="Other^Olga", **MARKED)
    radiograph(tmp_path / "export" / "3.dcm", 3, 70003, PatientName="Zeppelin^Ruth", **MARKED)
    text(tmp_path / "export" / "3.txt", "Mrs Zeppelin has clear lungs.")
    import_upload(zipped(tmp_path / "export", tmp_path / "export.zip"), "research", researcher)
    command("erase_patient", "MRN70001", "--issuer", "NORTH", "--everywhere", "--yes")
    assert sorted(path.name for path in settings.FILE_STORE.glob("incoming/*/*")) == ["2.dcm", "3.dcm", "3.txt"]
    assert SourceFile.objects.filter(outcome="held").count() == 2


def test_an_erasure_that_is_killed_after_its_rows_have_gone_is_finished_by_another(command, tmp_path, monkeypatch):
    command("import_studies", film(tmp_path / "a.dcm"), *CLINIC)
    for step in ("remove", "_overwrite_free_space"):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(f"workflows.deletion.leftovers.{step}", lambda *_: 1 / 0)
            command("erase_patient", "MRN70001", "--everywhere", "--yes")
    with pytest.raises(CommandError, match="finished now"):
        command("erase_patient", "MRN70001", "--everywhere", "--yes")
    assert traces(*PATIENT.values()) == set()

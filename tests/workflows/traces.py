"""The untidy ways in which a patient gets into a home, and a search of its every byte."""

import gzip
import io
import zipfile
from contextlib import suppress
from unittest.mock import Mock, patch

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from jobs.lifecycle import create_job
from studies.importing.requests import ImportRequest
from studies.importing.uploads import store_upload, uploaded_source
from studies.models import Image
from tests.factories import make_user
from tests.hospital import run_jobs
from tests.studies.importing.files import picture, radiograph, table, text, zipped
from tests.workflows.department import all_rows

PATIENT = {"family": "Zeppelin", "given": "Quentin", "id": "MRN70001", "accession": "ACC90001"}


def film(path, study=90001, **elements):
    return radiograph(path, study, 70001, PatientName="Zeppelin^Quentin", PatientBirthDate="19610304", **elements)


def others_film(path, study=90002, **elements):
    return radiograph(path, study, 70002, PatientName="Other^Olga", **elements)


def uploaded(path, user):
    return uploaded_source(store_upload([SimpleUploadedFile(path.name, path.read_bytes())], user), user)


def import_upload(path, dataset, user):
    create_job(
        ImportRequest(source=str(uploaded(path, user)), dataset=dataset, confined=True).plan(),
        dataset_name=dataset,
        user=user,
    )
    (job,) = run_jobs()
    return job


def killed(command, *arguments):
    """After its files are stored and before their rows are. Nothing gets to clear up."""
    with (
        patch("studies.importing.importer.Importer._save", Mock(side_effect=KeyboardInterrupt)),
        patch("studies.importing.sources.remove_unless_held"),
        pytest.raises(CommandError, match="Interrupted"),
    ):
        command(*arguments)


def leave_traces_of_the_patient(command, client, folder, dataset="clinic", flags=("--clinical",)):
    user, into = make_user("importer", is_researcher=True, is_clinician=True), ("--dataset", dataset)
    client.force_login(user)

    # A folder for each patient, in an export of two. Then the image is replaced.
    first = film(folder / "export/Zeppelin_Quentin/a.dcm", SOPInstanceUID="1.2.3.9")
    text(first.with_suffix(".txt"), "Mr Quentin Zeppelin, MRN70001.\nFINDINGS: Mild cardiomegaly.")
    text(first.with_name("referral.pdf"), "%PDF")
    others_film(folder / "export/Other_Olga/a.dcm")
    command("import_studies", folder / "export", *into, *flags)
    for image in Image.objects.all():
        assert client.get(reverse("images:thumbnail", args=[image.pk])).status_code == 200
    film(folder / "second.dcm", SOPInstanceUID="1.2.3.9").replace(first)
    command("import_studies", folder / "export", *into)

    # Sources that are named after them.
    command("import_studies", film(folder / "Zeppelin/b.dcm", 90003).parent, *into)
    rows = ("accession", "notes"), ("ACC90001", "Cough")
    command("attach_table", table(folder / "notes of MRN70001.csv", *rows), *into)
    labels = table(folder / "Quentin Zeppelin.csv", ("accession", "Edema"), ("ACC90001", 1))
    command("import_labels", labels, *into, "--source", "image", "--name", "readings")

    # Images that are held back, beside another patient's.
    film(folder / "marked/MRN70001.dcm", 90004, BurnedInAnnotation="YES")
    others_film(folder / "marked/2.dcm", 90005, BurnedInAnnotation="YES")
    assert not import_upload(zipped(folder / "marked", folder / "marked.zip"), dataset, user).error

    # Imports that fail, or are killed.
    picture(folder / "broken/1.png")
    table(folder / "broken/studies.csv", ("image", "MRN", "name"), ("1.png", "MRN70001", "Zeppelin"))
    whole = zipped(folder / "broken", folder / "broken.zip")
    assert import_upload(text(folder / "ACC90001.zip", whole.read_bytes()[:-30]), dataset, user).error
    sent = SimpleUploadedFile("labels.csv", b"accession,patient id,Edema\nACC90001,MRN70001,maybe\n")
    client.post("/admin/launch/import-labels/", {"dataset": dataset, "tables": sent, "source": "image"})
    assert run_jobs()[0].error
    film(folder / "late/c.dcm", 90006)
    killed(command, "import_studies", zipped(folder / "late", folder / "late.zip"), *into)

    found = traces(*PATIENT.values())
    assert found >= {"jobs.Job", "studies.Import", "studies.SourceFile"}
    assert {name.split("/")[1] for name in found if name.startswith("files/")} >= {"incoming", "label-uploads"}


def traces(*words):
    """The tables, and the files of the home, that hold any of the words: SQLite's free pages and archives included."""
    places = {name: str(rows).encode() for name, rows in all_rows().items()}
    for path in settings.OVERREAD_HOME.rglob("*"):
        name = str(path.relative_to(settings.OVERREAD_HOME))
        places[name] = name.encode() + (_unpacked(path.read_bytes()) if path.is_file() else b"")
    wanted = [word.lower().encode(encoding) for word in words for encoding in ("utf-8", "utf-16-le")]
    return {name for name, content in places.items() if any(map(content.lower().__contains__, wanted))}


def _unpacked(content):
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        return content + b"".join(map(_unpacked, map(archive.read, archive.namelist())))
    return content + (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else b"")

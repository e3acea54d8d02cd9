"""Where a patient's identifiers may and may not end up."""

import logging

import pytest
from django.apps import apps
from django.core.management import CommandError

from jobs.lifecycle import create_job
from studies.importing.requests import ImportRequest
from studies.models import Identity, Import, Study
from tests.factories import make_user
from tests.studies.importing.files import picture, radiograph, run_queued, structured_report, table, text

PERSON = {
    "PatientName": "Quillfeather^Zebedee",
    "PatientID": "MRN778899",
    "PatientBirthDate": "19571123",
    "StudyDate": "20190317",
    "ReferringPhysicianName": "Oxbridge^Una",
    "InstitutionName": "Saint Wulfric",
}
SECRETS = (
    "quillfeather", "zebedee", "mrn778899", "oxbridge", "wulfric", "acc000", "1.2.3.4.", "1.2.3.5.",
    "19571123", "1957-11-23", "23 nov 1957", "20190317", "2019-03-17", "03/17/2019", "17 mar 2019", "2019, 3, 17",
)  # fmt: skip
REPORT = (
    "Zebedee Quillfeather, MRN778899, born 23 Nov 1957, on 03/17/2019.\nFINDINGS: Mr. Quillfeather has an effusion."
)
PATH_FIELDS = {"Import": {"source", "folder", "arguments"}, "SourceFile": {"path"}, "Job": {"arguments"}}


def secrets_in(content):
    return [secret for secret in SECRETS if secret in str(content).lower()]


def database():
    for model in apps.get_models():
        fields = [
            field.attname for field in model._meta.fields if field.name not in PATH_FIELDS.get(model.__name__, ())
        ]
        yield from model.objects.values_list(*fields)


def pages(client, job):
    dataset = f"/datasets/{Study.objects.first().dataset_id}"
    addresses = [
        "/datasets/",
        "/jobs/",
        job.get_absolute_url(),
        f"{dataset}/",
        f"{dataset}/studies/",
        f"{dataset}/imports/",
    ]
    for study in Study.objects.all():
        addresses.append(study.get_absolute_url())
        addresses += [f"/images/{study.frontal_image_id}/{part}/" for part in ("pixels", "thumbnail")]
    responses = [client.get(address) for address in addresses]
    assert {response.status_code for response in responses} == {200}
    return [
        (address, dict(response.headers), response.getvalue())
        for address, response in zip(addresses, responses, strict=True)
    ]


@pytest.fixture
def hospital_export(tmp_path):
    folder = tmp_path / "Quillfeather"
    radiograph(folder / "MRN778899" / "ACC0001.dcm", 1, **PERSON)
    radiograph(folder / "MRN778899" / "ACC0002.dcm", 2, **PERSON)
    text(folder / "MRN778899" / "ACC0001.txt", REPORT)
    structured_report(folder / "sr.dcm", REPORT, 2, **PERSON)
    text(folder / "Zebedee.dcm", radiograph(folder / "Zebedee.dcm", 3, **PERSON).read_bytes()[:-50])
    return folder


def imported_by(user, path, **options):
    job = create_job(
        ImportRequest(source=str(path), dataset="ward", **options).plan(), dataset_name="ward", user=user, inline=True
    )
    run_queued(job)
    return job


def test_a_research_dataset_keeps_no_name_id_or_date(
    hospital_export, researcher_client, settings, caplog, capfd, recwarn
):
    caplog.set_level(logging.INFO)
    job = imported_by(make_user("importer", is_researcher=True), hospital_export)
    assert Study.objects.filter(report__findings__contains="___ has an effusion.").count() == 2
    assert secrets_in(list(database())) == []
    assert secrets_in([(file, file.read_bytes()) for file in settings.FILE_STORE.rglob("*.*")]) == []
    assert secrets_in(pages(researcher_client, job)) == []
    assert secrets_in([caplog.text, capfd.readouterr(), [str(warning.message) for warning in recwarn]]) == []


def test_originals_indexed_in_place_are_never_served(hospital_export, researcher_client, settings):
    job = imported_by(None, hospital_export, in_place=True)
    assert not list(settings.FILE_STORE.glob("images/*"))
    assert secrets_in(pages(researcher_client, job)) == []


def test_a_manifest_and_an_attached_table_leave_no_identifier_either(command, tmp_path):
    header = ("MRN", "Accession", "Patient Name", "DOB", "Exam Date", "Referring Physician", "Signed", "Report")
    row = (
        "MRN778899",
        "ACC0001",
        "Quillfeather, Zebedee",
        "1957-11-23",
        "03/17/2019",
        "Oxbridge",
        "2019-03-17",
        REPORT,
    )
    picture(tmp_path / "Quillfeather.png")
    manifest = table(tmp_path / "list.csv", (*header, "Image"), (*row, "Quillfeather.png"))
    command("import_studies", manifest, "--dataset", "ward")
    command("attach_table", table(tmp_path / "ris.csv", (*header, "Notes"), (*row, REPORT)), "--dataset", "ward")
    assert (Study.objects.get().age, "effusion" in Study.objects.get().clinical_notes) == (61, True)
    assert secrets_in(list(database())) == []


def test_paths_are_shown_only_to_whoever_imported(hospital_export, client, researcher):
    importer = make_user("importer", is_researcher=True)
    imported_by(importer, hospital_export)
    addresses = [f"{Import.objects.get().get_absolute_url()}{part}" for part in ("", "skipped.csv", "keys.csv")]
    client.force_login(importer)
    assert all(secrets_in(client.get(address).content) for address in addresses)
    client.force_login(researcher)
    assert {client.get(address).status_code for address in addresses} == {403}


def test_a_clinical_dataset_shows_its_identifiers_to_clinicians_alone(hospital_export, client, researcher):
    job = imported_by(None, hospital_export, clinical=True)
    assert set(Identity.objects.values_list("patient_id", "study_uid")) == {
        ("MRN778899", f"1.2.3.4.{n}") for n in (1, 2)
    }
    studies = f"/datasets/{Study.objects.first().dataset_id}/studies/"
    client.force_login(make_user("clinician", is_clinician=True))
    assert client.get(studies, {"q": "ACC0002"}).text.count("Quillfeather, Zebedee · MRN778899 · 17 Mar 2019") == 1
    assert "Quillfeather, Zebedee" in client.get(Study.objects.first().get_absolute_url()).text
    client.force_login(researcher)
    assert secrets_in(pages(client, job)) == []
    assert not client.get(studies, {"q": "Zebedee"}).context["rows"]


def test_a_research_dataset_cannot_be_made_clinical(hospital_export, run_import):
    run_import(path=hospital_export)
    with pytest.raises(CommandError, match="research dataset"):
        run_import("--clinical", path=hospital_export)


def test_another_pseudonym_key_is_refused_since_it_would_double_the_patients(hospital_export, run_import, settings):
    run_import(path=hospital_export)
    settings.PSEUDONYM_KEY = "another"
    with pytest.raises(CommandError, match="another pseudonym key"):
        run_import(path=hospital_export)

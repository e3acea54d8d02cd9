"""A row of labels is a join of a patient, whether its images come before it or after."""

import json

import openpyxl
import pytest
from django.core import serializers
from django.core.management import CommandError

from studies.importing.settling import settle
from studies.labels.waiting_studies import hide_stored_keys
from studies.models import Alias, Conflict, Dataset, Patient, Study, StudyLabels
from tests.factories import make_dataset
from tests.studies.importing.files import counts, picture, radiograph, study_named, table

ODALYS = {"PatientName": "Quillfeather^Odalys", "PatientBirthDate": "19610304", "PatientSex": "F"}
HEADER = ("Accession Number", "Patient ID", "Edema")


@pytest.fixture
def labels(command, tmp_path):
    def run(*rows, flags=(), dataset="ward"):
        path = table(tmp_path / "labels.csv", *rows)
        return command("import_labels", path, "--dataset", dataset, "--source", "image", *flags)

    return run


@pytest.fixture
def images(command, tmp_path):
    def run(**elements):
        radiograph(tmp_path / "images" / "a.dcm", StudyDate="20240102", **ODALYS | elements)
        return command("import_studies", tmp_path / "images", "--dataset", "ward")

    return run


def stored_text():
    models = (Study, Patient, Alias, Conflict)
    return "".join(serializers.serialize("json", model.objects.all()) for model in models)


@pytest.mark.parametrize(
    ("column", "same", "other", "reason"),
    [
        ("Patient ID", "MRN0001", "MRN99999", "the patient id differs"),
        ("Patient Name", "Odalys Quillfeather", "Tobiah Brambleton", "the name differs"),
        ("DOB", "3/4/61", "1995-07-12", "the birth date differs"),
        ("Study Date", "2024-01-02", "2024-03-14", "the day differs"),
    ],
)
def test_a_row_that_disagrees_with_its_study_is_held(images, labels, column, same, other, reason):
    images()
    result = labels(("Accession Number", column, "Edema"), ("ACC0001", other, 1))
    [skipped] = result["skipped"]
    assert (skipped["path"], result["conflicts"]) == ("labels.csv, row 2", 1)
    assert reason in skipped["reason"]
    assert not StudyLabels.objects.exists()
    assert other not in stored_text()
    assert not labels(("Accession Number", column, "Edema"), ("ACC0001", same, 1), flags=["--replace"])["skipped"]
    assert (StudyLabels.objects.count(), Conflict.objects.count()) == (1, 0)


@pytest.mark.parametrize("apply", [True, False])
def test_a_settled_row_stays_so_when_its_table_comes_again(images, labels, apply):
    images()
    rows = (HEADER, ("ACC0001", "MRN99999", 1))
    labels(*rows)
    settle(Conflict.objects.get(), apply, None)
    for _ in range(2):
        assert [row.labels for row in StudyLabels.objects.all()] == [{"edema": "present"}] * apply
        assert not labels(*rows)["skipped"]


def test_the_patient_tells_two_studies_of_one_accession_number_apart(images, labels, tmp_path):
    radiograph(tmp_path / "images" / "b.dcm", 2, AccessionNumber="ACC0001")
    images()
    labels(HEADER, ("ACC0001", "MRN0002", 1))
    assert StudyLabels.objects.get().study == study_named("b.dcm")


def test_a_table_may_name_study_and_patient_by_their_pseudonyms(images, labels):
    images()
    study = Study.objects.get()
    assert not labels(("study", "patient", "Edema"), (study.key, study.patient.key, 1))["skipped"]
    assert StudyLabels.objects.get().study == study


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        (("Accession Number", "Patient ID"), ("ACC0001", "MRN0001")),
        (("Accession Number", "Patient Name", "DOB"), ("ACC0001", "Quillfeather, Odalys", "1961-03-04")),
        (("Accession Number",), ("ACC0001",)),
        (("Study ID", "MRN"), ("ACC0001", "MRN0001")),
        (("Study Instance UID",), ("1.2.3.4.1",)),
    ],
)
def test_labels_that_come_first_keep_no_identifier_and_get_their_image(images, labels, header, cells):
    for _ in range(2):
        labels((*header, "Edema"), (*cells, 1))
    assert not [cell for cell in (*cells, "Quillfeather") if cell in stored_text()]
    assert counts(images()) == (1, 1, 0)
    assert StudyLabels.objects.get().study.frontal_image
    assert Patient.objects.count() == 1


def test_a_files_name_is_not_kept_either(labels, command, tmp_path):
    labels(("Image", "Edema"), ("Quillfeather.png", 1))
    assert "Quillfeather" not in stored_text()
    picture(tmp_path / "images" / "Quillfeather.png")
    assert counts(command("import_studies", tmp_path / "images", "--dataset", "ward")) == (1, 1, 0)


def test_labels_that_came_first_do_not_go_to_another_patients_image(images, labels):
    labels(HEADER, ("ACC0001", "MRN99999", 1))
    images()
    assert not StudyLabels.objects.get().study.images.exists()


def test_one_new_study_cannot_have_two_patients(labels):
    with pytest.raises(CommandError, match="row 2 names the same study, with another patient id"):
        labels(HEADER, ("ACC0001", "MRN0001", 1), ("ACC0001", "MRN0002", 1))


@pytest.mark.parametrize("width", [2, 1])
def test_no_table_brings_an_erased_patient_back(labels, command, width):
    rows = (HEADER, ("ACC90001", "MRN70001", 1), ("ACC90002", "MRN70002", 0))
    labels(*rows)
    command("erase_patient", "MRN70001", "--everywhere", "--yes")
    for dataset in ("ward", "another"):
        result = labels(*((*row[:width], row[2]) for row in rows), flags=["--replace"], dataset=dataset)
        assert "erased" in json.dumps(result["skipped"])
        assert Study.objects.filter(dataset__name=dataset).get() == study_named("ACC90002", dataset)


def test_stored_keys_that_may_identify_get_pseudonyms_and_still_meet_their_images(images):
    dataset, kept = make_dataset(), {"case7", "00029560_000", "50414267", "patient64741/study1"}
    for key in (*kept, "ACC90001"):
        Study.objects.create(dataset=dataset, key=key, patient=Patient.objects.create(dataset=dataset, key=key))
    assert (hide_stored_keys(dataset), hide_stored_keys(dataset)) == (1, 0)
    assert "ACC90001" not in stored_text()
    assert kept < set(Study.objects.values_list("key", flat=True))
    waiting = study_named("ACC90001")
    images(AccessionNumber="ACC90001")
    assert waiting.images.exists()


@pytest.mark.parametrize("in_manifest", ["90001", "0090001"])
def test_a_cell_formatted_with_zeros_finds_its_study(command, tmp_path, in_manifest):
    radiograph(tmp_path / "images" / "a.dcm", AccessionNumber="0090001", PatientID="0070001")
    table(tmp_path / "images" / "manifest.csv", ("image", "accession"), ("a.dcm", in_manifest))
    command("import_studies", tmp_path / "images", "--dataset", "ward")
    book = openpyxl.Workbook()
    for row in (("accession", "mrn", "report"), (90001, 70001, "FINDINGS: Clear.")):
        book.active.append(row)
    book.active["A2"].number_format = book.active["B2"].number_format = "0000000"
    book.save(tmp_path / "zeros.xlsx")
    command("attach_table", tmp_path / "zeros.xlsx", "--dataset", "ward")
    assert Dataset.objects.get().studies.get().report.findings == "Clear."


def test_labels_that_came_first_for_another_patient_are_held_for_the_images(labels, images):
    labels(HEADER, ("ACC0001", "MRN0002", 1))
    assert "the patient id differs" in images()["skipped"][0]["reason"]
    imaged = StudyLabels.objects.filter(study__images__isnull=False)
    assert not imaged.exists()
    settle(Conflict.objects.get(), True, None)
    assert imaged.get().labels == {"edema": "present"}

import pytest

from studies.models import LabelSet
from tests.studies.importing.files import counts, picture, radiograph, study_named, table

HEADER = ("DicomPath", "PngPath", "PatientID", "PatientSex", "PatientAge", "AccessionNumber", "StudyDate")
HEADER += ("Cardiomegaly", "Edema", "ViewPosition")


def row(patient, image, view):
    path = f"{patient}/Study_1/{image}"
    files = (f"Anonymized_DICOMs/{path}.dcm", f"images/{path}.png")
    return (*files, patient, "F", "85 or more", 70001, 20120101, "1.0", "-1.0", view)


@pytest.mark.parametrize("with_dicom", [False, True])
def test_a_studys_rows_are_its_views_from_dicom_where_there_is_any(run_import, source, with_dicom):
    rows = [row("id_1", "a", "L"), row("id_1", "b", "PA")]
    table(source / "master_spreadsheet_update.csv", HEADER, *rows)
    for dicom, png, *_ in rows:
        picture(source / png)
        if with_dicom:
            radiograph(source / dicom, ViewPosition="", PatientID="id_1", AccessionNumber="70001")

    result = run_import()

    study = study_named("70001")
    assert (counts(result), result["skipped"]) == ((1, 2, 0), [])
    assert dict(study.images.values_list("key", "view")) == {"a": "lateral", "b": "PA"}
    assert (study.frontal_image.key, study.frontal_image.path.suffix == ".dcm") == ("b", with_dicom)
    assert (study.age, study.sex) == (85, "female")
    assert study.labels.get().labels == {"cardiomegaly": "present", "edema": "uncertain"}


def test_two_patients_with_one_accession_number_stay_apart_in_labels_too(run_import, command, source):
    rows = [row("id_1", "a", "PA"), row("id_2", "b", "PA")]
    path = table(source / "master_spreadsheet.csv", HEADER, *rows)
    for _, png, *_ in rows:
        picture(source / png)
    assert counts(run_import()) == (2, 2, 0)
    command("import_labels", path, "--dataset", "ward", "--source", "report", "--name", "again")
    assert LabelSet.objects.get(name="again").rows.count() == 2

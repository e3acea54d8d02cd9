import pytest

from studies.models import LabelSet, Patient
from tests.factories import make_dataset, make_label_set
from tests.studies.importing.files import counts, picture, reasons, study_named, table, text

HEADER = (
    "Image Index",
    "Finding Labels",
    "Follow-up #",
    "Patient ID",
    "Patient Age",
    "Patient Gender",
    "View Position",
)


@pytest.fixture
def nih(source):
    table(
        source / "Data_Entry_2017.csv",
        HEADER,
        ("00000013_000.png", "Cardiomegaly|Effusion|Hernia", 0, 13, "058Y", "F", "PA"),
        ("00000013_001.png", "No Finding", 1, 13, 411, "F", "AP"),
        ("00000014_000.png", "Mass", 0, 14, 30, "M", "PA"),
    )
    picture(source / "images_001" / "images" / "00000013_000.jpg")
    picture(source / "images_002" / "images" / "00000013_001.png")


def test_mined_labels_become_a_report_label_set(nih, run_import):
    result = run_import()
    first, second = study_named("00000013_000.png"), study_named("00000013_001.png")
    assert counts(result) == (2, 2, 0)
    assert reasons(result).keys() == {"00000014_000.png"}
    assert LabelSet.objects.get().source == "report"
    assert first.labels.get().labels == {"cardiomegaly": "present", "pleural_effusion": "present", "hernia": "present"}
    assert (first.age, first.sex, first.view, second.age, second.view) == (58, "female", "PA", None, "AP")
    assert first.patient == second.patient


def test_another_label_set_of_its_name_is_kept_and_the_studies_are_counted(nih, run_import):
    taken = make_label_set(make_dataset(), "nih", "image", {}, labeler="readers")
    note = "Studies whose mined labels were left out, since another label set is named nih: 2."
    assert note in run_import()["notes"]
    assert not taken.rows.exists()


def test_its_table_stands_for_its_folder(nih, run_import, source):
    assert counts(run_import(path=source / "Data_Entry_2017.csv")) == (2, 2, 0)


def test_the_published_test_list_is_its_own_split(nih, run_import, source):
    text(source / "test_list.txt", "00000013_000.png\n00000013_001.png\n")
    run_import()
    run_import("--split", "patient", dataset="again")
    assert study_named("00000013_000").split == "test"
    again = study_named("00000013_000", "again")
    assert (again.split, again.attributes["own split"]) == ("train", "test")


@pytest.mark.parametrize("labels_first", [True, False])
def test_readers_labels_meet_their_images_in_either_order(nih, run_import, command, tmp_path, labels_first):
    readers = table(
        tmp_path / "readers.csv", ("Image ID", "Patient ID", "Cardiomegaly"), ("00000013_000.png", 13, "YES")
    )
    steps = [run_import, lambda: command("import_labels", readers, "--dataset", "ward", "--source", "image")]
    for step in reversed(steps) if labels_first else steps:
        step()
    study = LabelSet.objects.get(name="readers").rows.get().study
    assert study.frontal_image.key == "00000013_000"
    assert (study.dataset.studies.count(), Patient.objects.get().key) == (2, "13")

import pytest

from studies.models import LabelSet
from tests.studies.importing.files import counts, picture, radiograph, reasons, study_named, table

HEADER = ("Path", "Sex", "Age", "Frontal/Lateral", "AP/PA", "Support Devices", "Cardiomegaly", "Edema", "Pneumonia")


def test_labels_views_and_split_are_kept_though_the_top_folder_is_renamed(run_import, source):
    first = "train/patient00001/study1"
    table(
        source / "train.csv",
        HEADER,
        (f"CheXpert-v1.0-small/{first}/view2_lateral.jpg", "Female", 68, "Lateral", "", "1.0", "0.0", "-1.0", ""),
        (f"CheXpert-v1.0-small/{first}/view1_frontal.jpg", "Female", 68, "Frontal", "AP", "1.0", "0.0", "-1.0", ""),
        (
            "CheXpert-v1.0-small/train/patient00002/study1/view1_frontal.jpg",
            "Male",
            5,
            "Frontal",
            "AP",
            "2",
            "",
            "",
            "",
        ),
    )
    second = "valid/patient64541/study1/view1_frontal.jpg"
    table(source / "valid.csv", HEADER, (f"CheXpert-v1.0-small/{second}", "Male", 73, "Frontal", "PA", 0, 1, 0, 0))
    for path in (f"{first}/view1_frontal.jpg", f"{first}/view2_lateral.jpg", second):
        picture(source / path)

    result = run_import()

    study, held_out = study_named("CheXpert-v1.0/train/patient00001/study1"), study_named(second)
    assert counts(result) == (2, 3, 0)
    assert "Support Devices" in reasons(result)["train.csv, row 4"]
    assert study.labels.get().labels == {"support_devices": "present", "cardiomegaly": "absent", "edema": "uncertain"}
    assert (study.age, study.sex, study.view, study.split) == (68, "female", "AP", "train")
    assert (study.labels.get().label_set.source, held_out.labels.get().label_set.source) == ("report", "image")
    assert held_out.split == "validation"
    assert "no test studies" in " ".join(result["notes"])


def test_plus_gives_reports_and_demographics_from_png_or_dicom(run_import, source):
    header = ("path_to_image", "path_to_dcm", "frontal_lateral", "ap_pa", "deid_patient_id", "report")
    header += ("section_clinical_history", "section_findings", "age", "sex", "race", "insurance_type", "split")
    report = "NARRATIVE:\nChest 1 view\n\nIMPRESSION:\n1. Small left effusion."
    one, two = "train/patient00001/study1/view1_frontal", "valid/patient00002/study3/view1_frontal"
    first = ("AP", "patient00001", report, "Fever", "", "62.0", "Female", "Asian", "Medicare", "train")
    second = ("PA", "patient00002", report, "", "", "", "Unknown", "", "", "valid")
    rows = [(f"{path}.jpg", f"{path}.dcm", "Frontal", *cells) for path, cells in ((one, first), (two, second))]
    table(source / "df_chexpert_plus_240401.csv", header, *rows)
    picture(source / "PNG" / f"{one}.png")
    radiograph(source / "DICOM" / "Uncompressed" / f"{two}.dcm")

    result = run_import()

    study = study_named("patient00001/study1")
    assert (counts(result), result["skipped"]) == ((2, 2, 2), [])
    assert (study.age, study.sex, study.race, study.insurance) == (62, "female", "Asian", "Medicare")
    assert (study.clinical_notes, study.report.impression) == ("Fever", "1. Small left effusion.")
    assert study_named("patient00002/study3").split == "validation"


@pytest.mark.parametrize("findings", ["", "\n \nThe heart is large.\n \nNo edema.\n"])
def test_plus_gives_the_published_sections_without_title_date_or_attestation(run_import, source, findings):
    attestation = (
        "I have personally reviewed the images for this examination and agreed\nwith the report transcribed above."
    )
    impression = f"\n1. Small left effusion.\n \n{attestation}"
    report = f"NARRATIVE:\nPortable 8-8-2005\n\nCOMPARISON: 8/7/2005. 8/1/2005.\n{findings}\nIMPRESSION:{impression}"
    path = "train/patient00001/study1/view1_frontal.jpg"
    header = ("path_to_image", "report", "section_findings", "section_impression")
    table(source / "df_chexpert_plus_240401.csv", header, (path, report, findings, impression))
    picture(source / path)
    run_import()
    report = study_named(path).report
    assert (report.findings.split(), report.impression) == (findings.split(), "1. Small left effusion.")


def test_chexlocalize_gives_both_splits_with_their_radiologists_labels(run_import, source):
    held_out, tested = "patient64541/study1/view1_frontal.jpg", "patient64741/study1/view1_frontal.jpg"
    table(
        source / "CheXpert/val_labels.csv",
        HEADER,
        (f"CheXpert-v1.0/valid/{held_out}", "Male", 73, "", "AP", 0, 1, 0, 0),
    )
    table(source / "CheXpert/test_labels.csv", ("Path", "Support Devices"), (f"test/{tested}", 1))
    for path in (f"val/{held_out}", f"test/{tested}"):
        picture(source / "CheXpert" / path)
    assert counts(run_import()) == (2, 2, 0)
    rows = LabelSet.objects.get(name="chexpert-radiologists", source="image").rows
    assert sorted(rows.values_list("study__split", "labels__support_devices")) == [
        ("test", "present"),
        ("validation", "absent"),
    ]
    assert study_named("patient64541_study1_view1_frontal").split == "validation"


def test_test_images_without_a_table_meet_labels_in_either_order(run_import, command, source, tmp_path):
    labels = table(tmp_path / "truth.csv", ("Study", "Cardiomegaly"), ("CheXpert-v1.0/test/patient64741/study1", 1))
    picture(source / "test" / "patient64741" / "study1" / "view1_frontal.jpg")
    run_import(dataset="images first")
    for dataset in ("images first", "labels first"):
        command("import_labels", labels, "--dataset", dataset, "--source", "image")
        assert counts(run_import(dataset=dataset)) == (1, 1, 0)
        assert LabelSet.objects.get(dataset__name=dataset).rows.get().study.frontal_image

from studies.models import Image, Study
from tests.studies.importing.files import counts, picture, reasons, study_named, table

HEADER = ("", "ImageID", "ImageDir", "StudyDate_DICOM", "StudyID", "PatientID", "PatientBirth", "PatientSex_DICOM")
HEADER += ("ViewPosition_DICOM", "Projection", "Report", "Labels")
STUDY = "216840111366964012339356563862009072111404053"


def test_views_demographics_and_labels_are_read_as_published(run_import, source):
    labels = "['laminar atelectasis', ' pericardial effusion', 'NSG tube']"
    table(
        source / "PADCHEST_chest_x_ray_images_labels_160K_01.02.19.csv.gz",
        HEADER,
        (0, "1_aa.png", 0, 20140102, STUDY, 71, "1950.0", "F", "", "L", " atelectasi laminar .", labels),
        (1, "1_bb.png", 54, 20140102, STUDY, 71, "1950.0", "F", "", "AP_horizontal", " atelectasi laminar .", labels),
        (2, "2_cc.png", 0, 20140103, 9002, 72, 1960, "M", "LATERAL", "UNK", "sin hallazg .", "['normal']"),
        (3, "3_dd.png", 0, 20140104, 9003, 72, 1960, "M", "", "PA", "sin cambi .", "['unchanged']"),
        (4, "4_ee.png", 0, 20140105, 9004, 72, 1960, "M", "", "EXCLUDE", "", ""),
    )
    for name in ("0/1_aa", "54/1_bb", "0/2_cc", "0/3_dd", "0/4_ee"):
        picture(source / f"{name}.png")

    result = run_import()

    study, lateral = study_named(STUDY), study_named("9002")
    assert (counts(result), reasons(result)) == ((3, 4, 3), {"0/4_ee.png": "PadChest marks it to be excluded."})
    assert (study.frontal_image.key, study.view, study.sex, study.age) == ("1_bb", "AP", "female", 64)
    assert study.labels.get().labels == {"atelectasis": "present", "support_devices": "present"}
    assert (lateral.frontal_image, lateral.sex, Image.objects.get(key="1_aa").view) == (None, "male", "lateral")
    assert lateral.labels.get().labels == {"no_finding": "present"}
    assert not study_named("9003").labels.exists()


def test_a_manifest_with_the_same_ids_keeps_none_of_them(run_import, source):
    table(source / "list.csv", ("ImageID", "StudyID", "PatientID", "Projection"), ("a.png", 900155, 700155, "PA"))
    picture(source / "a.png")
    assert run_import()["layout"] == "Manifest"
    assert "0155" not in Study.objects.get().key + Study.objects.get().patient.key

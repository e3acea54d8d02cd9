from studies.models import LabelSet, StudyLabels
from tests.studies.importing.files import counts, picture, radiograph, study_named, table

TRAIN, TEST = "a" * 32, "0b" * 16
FINDINGS = ("Aortic enlargement", "Infiltration", "Lung Opacity", "Nodule/Mass", "No finding")
BARE = dict.fromkeys(("PatientID", "AccessionNumber", "StudyInstanceUID", "BodyPartExamined", "ViewPosition"), "")


def present():
    rows = StudyLabels.objects.values_list("label_set__name", "study__key", "labels")
    return {(name, key): {f for f, label in labels.items() if label == "present"} for name, key, labels in rows}


def test_physionets_edition_gives_a_set_for_each_reader_and_the_consensus(run_import, source):
    readers = [(TRAIN, "R8", 1, 1, 0, 1, 0), (TRAIN, "R9", 0, 0, 0, 0, 1)]
    table(source / "annotations/image_labels_train.csv", ("image_id", "rad_id", *FINDINGS), *readers)
    table(source / "annotations/image_labels_test.csv", ("image_id", *FINDINGS), (TEST, 0, 0, 1, 0, 0))
    for path in (f"train/{TRAIN}.dicom", f"test/{TEST}.dicom"):
        radiograph(source / path, Modality="", **BARE)

    assert counts(run_import()) == (2, 2, 0)

    assert present() == {
        ("vindr/R8", TRAIN): {"lung_opacity", "lung_lesion"},
        ("vindr/R9", TRAIN): {"no_finding"},
        ("vindr", TEST): {"lung_opacity"},
    }
    assert set(LabelSet.objects.values_list("source", flat=True)) == {"image"}
    study = study_named(TEST)
    assert (study.split, study.view, study.frontal_image.key) == ("test", "PA", TEST)


def test_kaggles_edition_has_boxes_and_unlabelled_test_images(run_import, source):
    header = ("image_id", "class_name", "class_id", "rad_id", "x_min", "y_min", "x_max", "y_max")
    boxes = [(TRAIN, name, 3, "R1", 1, 2, 3, 4) for name in ("Cardiomegaly", "ILD", "Pleural effusion")]
    table(source / "train.csv", header, *boxes)
    for path in (f"train/{TRAIN}.png", f"test/{TEST}.png"):
        picture(source / path)
    assert counts(run_import()) == (2, 2, 0)
    assert present() == {("vindr-boxes/R1", TRAIN): {"cardiomegaly", "pleural_effusion"}}
    assert "fracture" not in LabelSet.objects.get().findings

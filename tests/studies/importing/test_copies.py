"""The same pixels come into a dataset once."""

import shutil

import numpy as np
import pytest
from pydicom import uid

from studies.models import Image, Study
from tests.studies.images.dicom_factory import RAMP, dicom, saved
from tests.studies.importing.files import about, counts, picture, reasons, study_named, table, text


def test_a_second_manifest_with_more_columns_reaches_the_same_studies(run_import, source):
    names = [picture(source / f"{number}.png").name for number in range(4)]
    first = table(source / "first.csv", ["image"], *([name] for name in names))
    rows = [(name, "FINDINGS: Clear.", f"MRN{number // 2}", "AP", f"A{number}") for number, name in enumerate(names)]
    second = table(source / "second.csv", ["image", "report", "patient id", "view", "accession"], *rows)
    run_import(path=first)
    assert counts(run_import(path=second)) == (4, 4, 4)
    assert study_named("A0").patient == study_named("1.png").patient != study_named("A2").patient
    assert {study.view for study in Study.objects.all()} == {"AP"}


def test_a_folder_and_then_its_parent_give_each_study_once(run_import, source):
    for number in range(3):
        picture(source / f"batch1/{number}.png")
        text(source / f"batch1/{number}.txt", f"Study {number}.")
    run_import(path=source / "batch1")
    shutil.copy(source / "batch1/0.png", source / "renamed.png")
    assert counts(run_import()) == (3, 3, 3)
    assert study_named("renamed.png").report.text == "Study 0."


@pytest.mark.parametrize("together", [True, False])
def test_a_copy_under_new_uids_and_in_another_format_leaves_one_file(
    run_import, source, settings, together, django_capture_on_commit_callbacks
):
    saved(dicom(**about(1)), source / "1.dcm")
    if not together:
        run_import()
    copy = dicom(4095 - RAMP, uid.ImplicitVRLittleEndian, PhotometricInterpretation="MONOCHROME1", ViewPosition="PA")
    copy.update(about(1) | {"StudyInstanceUID": "1.2.3.4.99"})
    saved(copy, source / "2.dcm")
    with django_capture_on_commit_callbacks(execute=True):
        assert counts(run_import()) == (1, 1, 0)
    assert list(settings.FILE_STORE.glob("images/*/*")) == [Image.objects.get().path]
    assert study_named("1.2.3.4.99").view == "PA"


def test_the_same_pixels_under_another_patient_are_not_joined(run_import, source):
    for number in (1, 2):
        saved(dicom(**about(number)), source / f"{number}.dcm")
    result = run_import()
    assert counts(result) == (1, 1, 0)
    assert list(reasons(result)) == ["2.dcm"]


def test_a_study_with_images_of_its_own_does_not_take_another_studys(run_import, source):
    saved(dicom(**about(1)), source / "1.dcm")
    saved(dicom(RAMP.T.copy(), **about(2, patient=1)), source / "2.dcm")
    saved(dicom(**about(2, patient=1)), source / "3.dcm")
    result = run_import()
    assert counts(result) == (2, 2, 0)
    assert reasons(result) == {"3.dcm": "Another study of the dataset has the same pixels."}


def test_blank_images_are_no_copies_of_each_other(run_import, source):
    for number in (1, 2):
        saved(dicom(np.zeros((8, 8), np.uint16), **about(number)), source / f"{number}.dcm")
    assert counts(run_import()) == (2, 2, 0)


def test_a_copy_is_known_in_a_dataset_that_an_older_release_stored(run_import, source):
    run_import(path=picture(source / "first/1.png"))
    Image.objects.update(pixel_digest="")
    assert counts(run_import(path=shutil.copy(source / "first/1.png", source / "2.png"))) == (1, 1, 0)


def test_a_copy_stands_in_for_a_file_that_is_lost(run_import, source):
    run_import("--in-place", path=picture(source / "first/1.png"))
    assert counts(run_import(path=(source / "first/1.png").rename(source / "2.png"))) == (1, 1, 0)
    assert Image.objects.get().path.exists()

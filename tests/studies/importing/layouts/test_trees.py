import os

import pytest
from django.core.management import CommandError
from pydicom import uid

from studies.models import Dataset, Patient, Study
from tests.studies.importing.files import (
    counts,
    picture,
    radiograph,
    reasons,
    structured_report,
    study_named,
    text,
    zipped,
)


@pytest.mark.system
def test_the_public_samples_come_in_but_for_the_one_that_needs_a_gpl_decoder(run_import, shared_data):
    result = run_import(path=shared_data / "dicom")
    assert counts(result) == (5, 6, 0)  # Two files have the same pixels, and a test pattern has writing on it.
    assert "burned-in text" in reasons(result)["vlut_04.dcm"]
    assert "JPEG Extended" in reasons(result).pop("RG2_JPLY_fixed.dcm")
    chests = {study_named(name) for name in ("RG1_J2KI.dcm", "CR-MONO1-10-chest", "siim_jpeg_baseline.dcm")}
    assert set(Study.objects.with_frontal()) == chests


def test_files_are_grouped_by_their_headers_not_by_their_folders(run_import, source):
    radiograph(source / "x" / "IM1", study=1, ViewPosition="LL")
    radiograph(source / "y" / "IM2", study=1, ViewPosition="AP")
    radiograph(source / "y" / "IM3", study=2, patient=1, ViewPosition="LATERAL")
    assert counts(run_import()) == (2, 3, 0)
    assert (study_named("ACC0001").view, study_named("ACC0002").frontal_image) == ("AP", None)
    assert Patient.objects.count() == 1


@pytest.mark.parametrize(
    "path",
    ["a/s1/series/one.txt", "a/s1/series/one.dcm.txt", "a/s1.txt", "a/s1/report.txt", "a/s1/reports/Report.TXT",
     "reports/one.txt", "reports/one_report.txt", "reports/ACC0001.txt", "1.2.3.4.1.txt"],
)  # fmt: skip
def test_a_text_report_finds_its_study(run_import, source, path):
    radiograph(source / "a" / "s1" / "series" / "one.dcm", study=1)
    radiograph(source / "a" / "s2" / "series" / "two.dcm", study=2)
    text(source / path, "FINDINGS: Clear.")
    assert counts(run_import()) == (2, 2, 1)
    assert study_named("ACC0001").report.findings == "Clear."


def test_a_text_report_is_never_given_to_a_study_by_chance(run_import, source):
    radiograph(source / "mixed" / "one.dcm", study=1)
    radiograph(source / "mixed" / "ct.dcm", study=2, SOPClassUID=uid.CTImageStorage, Modality="CT")
    radiograph(source / "alone" / "three.dcm", study=3)
    strays = ["mixed/report.txt", "mixed/ct.txt", "alone/ACC0009.txt", "alone/README.txt"]
    for path in strays:
        text(source / path, "FINDINGS: Of another study.")
    result = run_import()
    assert counts(result) == (2, 2, 0)
    assert reasons(result).keys() == {*strays, "mixed/ct.dcm"}


def test_what_is_not_a_radiograph_is_skipped_by_name(run_import, source):
    radiograph(source / "good.dcm")
    radiograph(source / "ct.dcm", 2, SOPClassUID=uid.CTImageStorage, Modality="CT")
    radiograph(source / "capture.dcm", 3, SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="US")
    radiograph(source / "sheet.dcm", 1, SOPClassUID=uid.SecondaryCaptureImageStorage, SeriesDescription="Dose Report")
    structured_report(source / "dose.dcm", "0.1 mGy", SOPClassUID=uid.XRayRadiationDoseSRStorage)
    structured_report(source / "letter.dcm", "", SOPClassUID=uid.EncapsulatedPDFStorage)
    text(source / "letter.pdf", "%PDF-1.4")
    picture(source / "thumbnail.png")
    result = run_import()
    assert counts(result) == (1, 1, 0)
    named = {"ct.dcm": "CT", "capture.dcm": "US", "sheet.dcm": "dose report", "dose.dcm": "dose report"}
    named |= {"letter.dcm": "PDF", "letter.pdf": "PDF", "thumbnail.png": "picture"}
    assert {path: words for path, words in named.items() if words in reasons(result)[path]} == named


def test_no_bad_file_stops_an_import(run_import, source):
    whole = radiograph(source / "good.dcm").read_bytes()
    radiograph(source / os.fsdecode(b"m\xfcller.dcm"), study=2)
    text(source / "cut.dcm", radiograph(source / "cut.dcm", study=3).read_bytes()[:-100])
    text(source / "header.dcm", whole[:200])
    text(source / "empty.dcm", b"")
    text(source / "junk.dcm", b"\xff" * 300)
    text(source / "good.txt", b"\x89PNG\0\0\1 binary")
    radiograph(source / "z-other-patient.dcm", study=1, patient=9)
    os.mkfifo(source / "pipe")
    (source / "loop").symlink_to(source)
    (source / "broken").symlink_to(source / "nothing")
    result = run_import()
    assert counts(result) == (2, 2, 0)
    bad = {
        "cut.dcm",
        "header.dcm",
        "empty.dcm",
        "junk.dcm",
        "good.txt",
        "z-other-patient.dcm",
        "pipe",
        "loop",
        "broken",
    }
    assert reasons(result).keys() == bad


def test_files_without_a_patient_id_are_not_one_patient(run_import, source):
    for study in (1, 2):
        radiograph(source / f"{study}.dcm", study, PatientID="", PatientName="Anonymized")
    run_import()
    assert Patient.objects.count() == 2


def test_a_zip_gives_what_its_folder_gives(run_import, source, tmp_path):
    radiograph(source / "s1" / "one.dcm")
    text(source / "s1" / "report.txt", "Clear.")
    assert counts(run_import(path=zipped(source, tmp_path / "export.zip"))) == (1, 1, 1)
    again = run_import()
    assert (counts(again), again["skipped"]) == ((1, 1, 1), [])


@pytest.mark.parametrize(
    ("name", "cause"), [("missing", "no file or folder"), ("source", "empty"), ("notes", "no DICOM")]
)
def test_a_source_without_studies_ends_in_one_line_and_makes_no_dataset(run_import, tmp_path, name, cause):
    text(tmp_path / "notes" / "notes.md", "Nothing here.")
    with pytest.raises(CommandError, match=cause) as error:
        run_import(path=tmp_path / name)
    assert "\n" not in str(error.value)
    assert not Dataset.objects.exists()

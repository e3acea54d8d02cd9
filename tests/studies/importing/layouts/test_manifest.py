import datetime

import openpyxl
import pytest
from django.core.management import CommandError

from jobs.models import Job
from studies.models import Dataset, Report, Study
from tests.studies.importing.files import counts, picture, radiograph, reasons, study_named, table, text


@pytest.fixture(autouse=True)
def images(source):
    for name in "abc":
        picture(source / "images" / f"{name}.png")


def test_columns_are_found_by_name_and_others_are_kept(run_import, source):
    text(source / "reports" / "b.txt", "FINDINGS: From a file.")
    table(
        source / "list.csv",
        (
            "Ward",
            "REPORT",
            "Patient_ID",
            "Image Path",
            "Age",
            "Gender",
            "Race",
            "Insurance",
            "View",
            "Split",
            "History",
        ),
        (
            "ICU",
            "FINDINGS: Clear.\nIMPRESSION: Normal.",
            7,
            "images\\a.png",
            64,
            "F",
            "Black",
            "None",
            "PA",
            "Test",
            "Cough",
        ),
        ("", "reports/b.txt", 7, "b.jpg", "", "", "", "", "", "val", ""),
    )
    result = run_import()
    first, second = study_named("a.png"), study_named("images/b.png")
    assert counts(result) == (2, 2, 2)
    assert reasons(result) == {"images/c.png": "No table or report lists this image."}
    assert (first.age, first.sex, first.race, first.insurance, first.view) == (64, "female", "Black", "None", "PA")
    assert (first.split, second.split, first.clinical_notes, first.attributes["Ward"]) == (
        "test",
        "validation",
        "Cough",
        "ICU",
    )
    assert (first.report.impression, second.report.findings) == ("Normal.", "From a file.")
    assert first.patient == second.patient
    assert "more than one split: 1" in " ".join(result["notes"])


def test_a_workbook_reads_like_the_csv(run_import, source):
    workbook = openpyxl.Workbook()
    for row in (["Export"], [], ["image", "report", "patient", "dob", "date"]):
        workbook.active.append(row)
    workbook.active.append(["images/a.png", "Clear.", 7, datetime.date(1960, 6, 1), datetime.datetime(2020, 5, 31, 9)])
    workbook.save(source / "list.xlsx")
    assert counts(run_import(path=source / "list.xlsx")) == (1, 1, 1)
    assert Study.objects.get().age == 59


def test_rows_of_one_study_are_its_views_wherever_they_stand(run_import, source):
    rows = [("a.png", 1, 7, "lateral", "One."), ("b.png", 1, 8, "", "Two."), ("c.png", 1, 7, "AP", "")]
    table(source / "list.csv", ("image", "study", "patient", "view", "report"), *rows)
    assert counts(run_import()) == (2, 3, 2)
    assert study_named("a.png") == study_named("c.png") != study_named("b.png")
    assert study_named("a.png").view == "AP"


def test_a_row_that_cannot_be_trusted_is_listed_and_the_others_come_in(run_import, source):
    table(
        source / "list.csv",
        ("image", "accession", "split", "report"),
        ("a.png", "A1", "", "Effusion."),
        ("b.png", "A1", "", "No effusion."),
        ("c.png", "A2", "holdout", "Clear."),
        ("d.png", "", "", "Clear."),
        ("c.png", "A3", "", "word " * 20_001),
    )
    result = run_import()
    assert counts(result) == (2, 3, 0)
    for path, words in (
        ("list.csv, row 2", "different reports"),
        ("list.csv, row 4", "split"),
        ("d.png", "no such file"),
        ("list.csv, row 6", "100,000"),
    ):
        assert words in reasons(result)[path]


def test_the_order_of_day_and_month_comes_from_the_column_or_the_dates_are_left_out(run_import, source):
    header = ("image", "patient", "date")
    table(source / "list.csv", header, ("a.png", 7, "01/02/2024"), ("b.png", 7, "13/02/2024"))
    run_import()
    assert (study_named("b.png").date - study_named("a.png").date).days == 12
    table(source / "list.csv", header, ("a.png", 7, "01/02/2024"))
    assert "read two ways" in " ".join(run_import(dataset="unsure")["notes"])
    assert study_named("a.png", "unsure").date is None


def test_another_folder_with_the_same_file_names_adds_studies_and_overwrites_none(run_import, source, tmp_path):
    for folder, report in ((source, "First."), (tmp_path / "other", "Second.")):
        picture(folder / "1.png")
        run_import(path=table(folder / "list.csv", ("image", "report"), ("1.png", report)))
    assert sorted(Report.objects.values_list("text", flat=True)) == ["First.", "Second."]


def test_a_corrected_manifest_updates_its_studies(run_import, source):
    for report in ("Efusion.", "Effusion."):
        result = run_import(path=table(source / "list.csv", ("image", "report"), ("images/a.png", report)))
    assert (counts(result), Report.objects.get().text) == ((1, 1, 1), "Effusion.")
    assert "earlier versions are kept: 1" in " ".join(result["notes"])


def test_dicom_headers_fill_what_the_manifest_leaves_out(run_import, source):
    radiograph(source / "1.dcm", PatientSex="M", PatientAge="041Y", PatientName="Quill^Ada")
    manifest = table(source / "list.csv", ("image", "report", "age"), ("1.dcm", "Ada Quill has an effusion.", 42))
    for _ in range(2):
        run_import(path=manifest)
        study = study_named("ACC0001")
        assert (study.age, study.sex, study.view, study.report.text) == (42, "male", "PA", "___ has an effusion.")


def test_a_manifest_that_breaks_midway_imports_nothing_and_its_name_stays_out_of_the_job(run_import, source):
    rows = "".join(f"images/a.png,{number},Clear.\n" for number in range(150))
    text(source / "Quill.csv", f"image,patient,report\n{rows}images/b.png,1,Clear, really.\n")
    with pytest.raises(CommandError, match="The table, row 152"):
        run_import()
    assert not Dataset.objects.exists()
    assert "Quill" not in Job.objects.get().error

import pytest
from django.core.management import CommandError

from studies.models import Report
from tests.studies.importing.files import radiograph, reasons, study_named, table


@pytest.fixture
def attach(run_import, source, command, tmp_path):
    """Patient 1 has the studies 1 and 2, and patient 3 the study 3."""
    radiograph(source / "1.dcm", 1, 1, StudyDate="20200101", PatientSex="F")
    radiograph(source / "2.dcm", 2, 1, StudyDate="20200301")
    radiograph(source / "3.dcm", 3, 3)
    run_import()
    return lambda *rows: command("attach_table", table(tmp_path / "ris.csv", *rows), "--dataset", "ward")


def reports():
    return [getattr(getattr(study_named(f"ACC000{n}"), "report", None), "findings", None) for n in (1, 2, 3)]


def test_each_kind_of_id_reaches_its_study(attach):
    result = attach(
        ("Accession No.", "Study Instance UID", "MRN", "Report Text", "Ward"),
        ("acc0001", "", "", "One.", "B2"),
        ("", "1.2.3.4.2", "MRN0001", "Two.", ""),
        ("", "", "MRN0003", "Three.", ""),
    )
    assert (reports(), result["skipped"], result["attached"]) == (["One.", "Two.", "Three."], [], 3)
    assert study_named("ACC0001").attributes == {"Ward": "B2"}


def test_a_patients_attributes_reach_all_their_studies_and_empty_cells_erase_nothing(attach):
    attach(("patient id", "race", "sex"), ("MRN0001", "Asian", ""))
    assert [study_named(f"ACC000{n}").race for n in (1, 2, 3)] == ["Asian", "Asian", ""]
    assert study_named("ACC0001").sex == "female"


def test_a_report_by_patient_needs_the_date_where_they_have_several_studies(attach):
    result = attach(
        ("patient id", "exam date", "report"), ("MRN0001", "2020-03-01", "March."), ("MRN0001", "", "Which?")
    )
    assert (reports(), list(reasons(result))) == ([None, "March.", None], ["row 3"])


def test_rows_that_fit_no_study_or_contradict_are_listed_and_not_taken(attach):
    result = attach(
        ("accession", "mrn", "report"),
        ("ACC0009", "MRN0003", "Of this patient's CT."),
        ("ACC0001", "MRN0003", "Of another patient."),
        ("ACC0002", "", "Clear."),
        ("ACC0002", "", "Effusion."),
    )
    assert not Report.objects.exists()
    expected = {
        "row 2": "No study has its accession",
        "row 3": "another patient",
        "row 4": "different",
        "row 5": "different",
    }
    assert {row: words for row, words in expected.items() if words in reasons(result)[row]} == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("report", "ward"), ("Clear.", "B")], "No column says whose"),
        ([("accession", "mrn"), ("ACC0001", "MRN0001")], "only identifiers"),
        ([("accession", "report"), ("ACC0001", "Clear."), ("ACC0002", "Clear", "really.")], "row 3"),
    ],
)
def test_a_table_that_cannot_be_used_says_why_and_changes_nothing(attach, rows, cause):
    with pytest.raises(CommandError, match=cause):
        attach(*rows)
    assert not Report.objects.exists()


def test_an_id_matches_as_a_spreadsheet_shows_it_unless_digits_were_lost(attach, run_import, source):
    radiograph(source / "4.dcm", 4, PatientID="1234567", AccessionNumber="7654321")
    run_import()
    for accession, patient in (("7,654,321", "1 234 567"), ("7654321.0", "1.234567E+06")):
        assert attach(("accession", "mrn", "race"), (accession, patient, "Asian"))["attached"] == 1
    with pytest.raises(CommandError, match=r"row 2, column 'accession'.*rounded"):
        attach(("accession", "race"), ("7.65E+06", "Asian"))

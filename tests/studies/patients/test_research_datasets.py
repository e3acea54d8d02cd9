"""No identifier stays in a research dataset, whichever route and order a text comes by."""

import pytest
from django.core.management import CommandError
from pydicom.dataset import Dataset

from studies.models import Patient, Report, ReportVersion, Study
from tests.studies.importing.files import picture, reasons, table, text
from tests.studies.patients.hospital import HEADED

REPORT = f"{HEADED}FINDINGS: Odalys Quillfeather has a large heart."


def identifiers_left(*more):
    stored = str([list(model.objects.values()) for model in (Study, Patient, Report, ReportVersion)])
    return [word for word in ("Odalys", "Quillfeather", "MRN70001", "04/1961", *more) if word in stored]


def test_a_table_that_names_nobody_is_cleaned_by_what_the_header_said(hospital):
    hospital.take_image()
    hospital.attach(("Accession Number", "Report"), ("ACC0001", REPORT))
    assert (identifiers_left(), hospital.studies()[0]["notes"]) == ([], "___, cough.")


def test_a_second_import_does_not_put_a_name_back(hospital):
    export = hospital.export()
    hospital.image(export)
    table(export / "list.csv", ("image", "notes"), ("1.dcm", "Odalys Quillfeather MRN70001, cough"))
    for _ in range(2):
        hospital.take(export)
        assert hospital.studies()[0]["notes"] == "___ ___, cough"


def test_a_text_file_is_cleaned_by_what_the_manifest_said(hospital):
    export = hospital.export()
    text(picture(export / "1.png").with_suffix(".txt"), REPORT)
    row = ("1.png", "MRN70001", "Odalys Quillfeather", "1961-03-04")
    hospital.take(table(export / "list.csv", ("image", "patient id", "patient name", "dob"), row).parent)
    assert identifiers_left() == [] and "___ has a large heart" in hospital.reports()[0]


def test_a_name_that_is_learned_later_is_taken_out_of_earlier_texts(hospital):
    export = hospital.export()
    row = (picture(export / "1.png").name, "MRN70001", "Odalys fell.", "Quillfeather has a large heart.")
    hospital.take(table(export / "list.csv", ("image", "mrn", "notes", "report"), row))
    assert identifiers_left() == ["Odalys", "Quillfeather"]
    hospital.take_image(study=2, ReferringPhysicianName="Wexcombe^Ilsabet")
    hospital.attach(("accession", "notes"), ("ACC0002", "Wexcombe asks for a film."))
    assert identifiers_left("Wexcombe") == [] and hospital.reports()[0] == "___ has a large heart."


def test_a_path_is_no_report(hospital):
    export = hospital.export()
    rows = [("1.png", "reports/Quillfeather_Odalys_70001234.pdf"), ("2.png", "reports/Quillfeather Odalys.rtf")]
    rows += [("3.png", r"\\ris\out\Quillfeather\12"), ("4.png", r"out\Quillfeather, O. 2024.PDF")]
    for name, _ in rows:
        picture(export / name)
    for column in ("report path", "report"):
        result = hospital.take(table(export / "list.csv", ("image", column), *rows))
        assert (hospital.reports(), list(reasons(result))) == ([None] * 4, [f"list.csv, row {n}" for n in range(2, 6)])


def test_only_safe_columns_are_kept_and_those_that_are_asked_for(hospital):
    export = hospital.export()
    cells = {
        "image": picture(export / "1.png").name, "Patient ID": "77", "Pt": "Quillfeather, Odalys", "MR#": "70001234",
        "CSN": "8880001", "Attending": "Wexcombe, Ilsabet", "Mobile": "555-0100", "Completed": "3/14/24 9:05",
        "DOB": "3/4/61", "Ward": "ICU", "Arm": "B, says Wexcombe", "Report": "Odalys, born 3/4/61. Clear.",
    }  # fmt: skip
    manifest = table(export / "list.csv", cells.keys(), cells.values())
    assert "“Attending” was left out" in " ".join(hospital.take(manifest)["notes"])
    assert hospital.studies()[0]["attributes"] == {"Ward": "ICU"}
    hospital.take(manifest, "--keep", "arm")
    assert hospital.studies()[0]["attributes"] == {"Ward": "ICU", "Arm": "B, says ___"}
    assert identifiers_left("70001234", "8880001", "Wexcombe", "555-0100", "3/4/61") == []
    hospital.attach(("patient id", "Trial"), ("77", "second"), flags=["--keep", "Trial"])
    assert hospital.studies()[0]["attributes"]["Trial"] == "second"
    with pytest.raises(CommandError, match="no column 'Leg' to keep"):
        hospital.take(manifest, "--keep", "Leg")


def test_the_indication_comes_from_the_headers_reason_and_history_unless_a_table_gives_one(hospital):
    request = Dataset()
    request.ReasonForTheRequestedProcedure = "Cough"
    export = hospital.export()
    hospital.image(
        export, ReasonForStudy="Cough", AdditionalPatientHistory="Odalys smokes", RequestAttributesSequence=[request]
    )
    hospital.take(export)
    assert hospital.studies()[0]["notes"] == "Cough\n___ smokes"
    hospital.attach(("accession", "indication"), ("ACC0001", "Fever"))
    hospital.take(export)
    assert hospital.studies()[0]["notes"] == "Fever"


def test_export_studies_gives_what_a_researcher_sees(hospital):
    export = hospital.export()
    hospital.image(export)
    hospital.image(export, name="side.dcm", ViewPosition="LL")
    text(export / "1.txt", f"{HEADED}FINDINGS: Large heart.\nIMPRESSION: Cardiomegaly.")
    hospital.take(export, "--clinical")
    (study,) = hospital.studies()
    assert (study["report"]["findings"], study["report"]["impression"]) == ("Large heart.", "Cardiomegaly.")
    assert study["images"] == [
        {"view": "PA", "rows": 16, "columns": 16, "seen_by_model": True},
        {"view": "lateral", "rows": 16, "columns": 16, "seen_by_model": False},
    ]
    assert identifiers_left() == [] and study["patient"] == Patient.objects.get().key

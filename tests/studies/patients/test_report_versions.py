import pytest
from pydicom.dataset import Dataset

from reporting.drafting.waiting import waiting_ids
from studies.labelers.rules import read_report
from studies.models import ReportVersion, Study, WaitingReport
from tests.studies.importing.files import item, picture, reasons, table, text
from tests.studies.patients.hospital import TOBIAH

FINAL = {"VerificationFlag": "VERIFIED", "CompletionFlag": "COMPLETE", "ContentDate": "20240314", "ContentTime": "1200"}
PRELIMINARY = {"VerificationFlag": "UNVERIFIED", "CompletionFlag": "PARTIAL", "ContentDate": "20240316"}


def code(meaning, value="1"):
    concept = Dataset()
    concept.CodeValue, concept.CodingSchemeDesignator, concept.CodeMeaning = value, "DCM", meaning
    return [concept]


def test_an_addendum_joins_its_report_once_and_alone_is_none(hospital):
    hospital.take_image()
    addendum = [item("TEXT", "Addendum", TextValue="Results were telephoned to the ward.")]
    late = hospital.sr(hospital.export(), addendum, **FINAL | {"ContentDate": "20240315"})
    assert "until its study's report arrives" in reasons(hospital.take(late))["sr.dcm"]
    assert hospital.reports() == [None]
    hospital.take(hospital.sr(hospital.export(), "Cardiomegaly.", **FINAL))
    hospital.take(late)
    assert hospital.reports() == ["FINDINGS: Cardiomegaly.\n\nADDENDUM: Results were telephoned to the ward."]
    whole = hospital.reports()[0].replace("\n\n", "\n")
    hospital.attach(("accession", "status", "report"), ("ACC0001", "corrected", whole))
    assert hospital.reports() == [whole]


def test_an_addendum_in_a_text_file_or_a_row_joins_too(hospital):
    export = hospital.export()
    hospital.image(export)
    text(export / "1.txt", "FINDINGS: Clear.")
    text(export / "1_addendum.txt", "Small left pneumothorax.")
    assert hospital.take(export)["skipped"] == []
    hospital.attach(("accession", "report"), ("ACC0001", "ADDENDUM: The ward was told."))
    report = hospital.reports()[0]
    assert report.startswith("FINDINGS: Clear.") and "ADDENDUM: Small left" in report and "ADDENDUM: The ward" in report


def test_a_preliminary_report_never_replaces_a_final_one_and_both_are_kept(hospital, researcher_client):
    hospital.take_image()
    hospital.take(hospital.sr(hospital.export(), "Right pneumothorax.", **FINAL))
    assert (
        "kept as a version" in reasons(hospital.take(hospital.sr(hospital.export(), "None.", **PRELIMINARY)))["sr.dcm"]
    )
    assert "kept as a version" in reasons(hospital.attach(("accession", "report"), ("ACC0001", "Wet.")))["row 2"]
    assert hospital.reports() == ["FINDINGS: Right pneumothorax."]
    kept = [("final", "sr"), ("preliminary", "sr"), ("unstated", "table")]
    assert list(ReportVersion.objects.values_list("status", "source")) == kept
    page = researcher_client.get(Study.objects.get().get_absolute_url()).text
    assert page.count("Current") == 1 and "Preliminary · DICOM SR" in page and "Mar 2024" not in page


def test_importing_the_images_again_keeps_a_correction_and_its_notes(hospital):
    export = hospital.export()
    hospital.image(export)
    text(export / "1.txt", "INDICATION: Cough.\nFINDINGS: No pleural effusion.")
    hospital.take(export)
    corrected = "INDICATION: Fever.\nFINDINGS: Large right pleural effusion."
    hospital.attach(("accession", "report"), ("ACC0001", corrected))
    hospital.take(export)
    assert (hospital.reports(), hospital.studies()[0]["notes"]) == ([corrected], "Fever.")
    assert ReportVersion.objects.count() == 2


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        (["Status"], [("Right.", "F"), ("Wrong.", "P"), ("Wronger.", "Cancelled")]),
        (["Report Date"], [("Right.", "2024-03-15 09:00"), ("Wrong.", "2024-03-14 21:00")]),
        (["Status", "Signed"], [("Right.", "Corrected", ""), ("Wrong.", "Final", "2024-03-14")]),
        ([], [("Right.",), ("PRELIMINARY REPORT\nWrong.",)]),
    ],
)
def test_a_tables_rows_are_versions_where_something_ranks_them(hospital, columns, rows):
    hospital.take_image()
    hospital.attach(("accession", "report", *columns), *(("ACC0001", *row) for row in rows))
    assert hospital.reports() == ["Right."]


def test_a_structured_report_waits_for_its_images_and_is_checked_against_them(hospital):
    export = hospital.export()
    hospital.sr(export, "Odalys Quillfeather has an effusion.", 1, name="1.dcm", **FINAL)
    hospital.sr(export, "Hers.", 2, name="2.dcm")
    assert "kept until one arrives" in reasons(hospital.take(export))["1.dcm"]
    assert not [word for word in ("Odalys", "2024-03", "MRN7") if word in str(list(WaitingReport.objects.values()))]
    hospital.take_image()
    hospital.take_image(study=2, who=TOBIAH)
    assert (hospital.reports(), len(hospital.conflicts())) == (["FINDINGS: ___ has an effusion.", None], 1)
    assert not WaitingReport.objects.exists()


def test_an_srs_items_keep_their_names(hospital):
    named = {"Pneumothorax": "None.", "Pleural effusion": "Small, on the left.", "Heart": "Enlarged."}
    items = [item("TEXT", name, TextValue=words) for name, words in named.items()]
    side = item("CODE", "Laterality", "HAS CONCEPT MOD", ConceptCodeSequence=code("Right"))
    items += [item("CODE", "Finding", children=[side], ConceptCodeSequence=code("Atelectasis"))]
    items += [item("CONTAINER", "Edema", children=[item("TEXT", "Finding", TextValue="Absent.")])]
    hospital.take_image()
    hospital.take(hospital.sr(hospital.export(), [item("CONTAINER", "Findings", children=items)]))
    read = read_report(hospital.reports()[0])
    present, absent = ("pleural_effusion", "cardiomegaly", "atelectasis"), ("pneumothorax", "edema")
    assert read.labels == dict.fromkeys(present, "present") | dict.fromkeys(absent, "absent")
    assert {"pleural_effusion/small/left", "atelectasis/right"} < set(map(str, read.subtypes))


DEVICE = item("CODE", "Observer Type", "HAS OBS CONTEXT", ConceptCodeSequence=code("Device"))
PERSON = item("PNAME", "Person Observer Name", "HAS OBS CONTEXT", PersonName="Reader^Rita")


@pytest.mark.parametrize(
    ("context", "elements", "is_report"),
    [
        ([DEVICE], {}, False),
        ([], {"ConceptNameCodeSequence": code("Imaging Measurement Report", "126000")}, False),
        ([DEVICE, PERSON], {}, True),
    ],
)
def test_a_cad_products_sr_is_no_report_and_keeps_no_study_off_the_worklist(hospital, context, elements, is_report):
    export = hospital.export()
    hospital.image(export)
    hospital.sr(export, [*context, item("TEXT", "Finding", TextValue="Nodule, 0.93.")], **elements)
    result = hospital.take(export, "--clinical")
    assert (result["reports"], "CAD product" in reasons(result).get("sr.dcm", "")) == (is_report, not is_report)
    assert len(waiting_ids(Study.objects.get().dataset)) == (not is_report)


def test_markup_in_a_manifest_or_an_sr_gives_the_plain_reports_labels(hospital):
    lines = ("FINDINGS:", "No pneumothorax.", "Large right pleural effusion.", "Cardiomegaly.")
    html = "".join(f"<p>{line}</p>" for line in lines)
    rtf = r"{\rtf1\ansi\deff0{\fonttbl{\f0 Arial;}}\f0\fs20 " + r"\par ".join(lines) + "}"
    texts = ["\n".join(lines), rtf, "\\.br\\".join(line.rstrip(".") for line in lines), html, "\\n".join(lines)]
    export = hospital.export()
    rows = [(picture(export / f"{number}.png").name, words) for number, words in enumerate(texts)]
    hospital.take(table(export / "list.csv", ("image", "report"), *rows))
    hospital.take_image()
    page = f"<html><head><style>p {{margin: 0}}</style></head><body>{html.replace('.', '')}</body></html>"
    hospital.take(hospital.sr(hospital.export(), [item("TEXT", "Report", TextValue=page)]))
    labels = {"pneumothorax": "absent", "pleural_effusion": "present", "cardiomegaly": "present"}
    assert [read_report(report).labels for report in hospital.reports()] == [labels] * 6


@pytest.mark.parametrize(
    "addendum",
    [
        "*** ADDENDUM ***\nAlso a nodule.",
        "Addendum to the report above: Also a nodule.",
        "ADDENDUM:\nFINDINGS: Also a nodule.",
        "Patient: Odalys Quillfeather\nADDENDUM: Also a nodule.",
    ],
)
def test_an_addendum_joins_its_report_however_it_is_headed(hospital, addendum):
    export = hospital.export()
    for study in (1, 2):
        hospital.image(export, study)
        text(export / f"{study}.txt", "FINDINGS: Large heart.")
    hospital.sr(export, addendum, **FINAL)
    hospital.take(export)
    hospital.attach(("accession", "report"), ("ACC0002", addendum))
    for report in hospital.reports():
        assert report.startswith("FINDINGS: Large heart.\n\nADDENDUM: ") and "*" not in report
        assert report.endswith("Also a nodule.")


@pytest.mark.parametrize(
    ("column", "status", "heading"),
    [("Rpt Status", "Prelim", ""), ("Status", "Pending", ""), ("Status", "", "PRELIMINARY - final report to follow\n")],
)
def test_a_preliminary_row_replaces_no_report(hospital, column, status, heading):
    hospital.take_image()
    hospital.attach(("accession", "report"), ("ACC0001", "Right pneumothorax."))
    hospital.attach(("accession", column, "report"), ("ACC0001", status, f"{heading}No pneumothorax."))
    assert hospital.reports() == ["Right pneumothorax."]

import shutil

import pydicom
import pytest
from django.core.management import CommandError

from reporting.drafting.waiting import waiting_ids
from reporting.review.enlisting import enlist
from studies.models import Conflict, Dataset, Import, Patient, Study
from tests.factories import make_user
from tests.studies.importing.files import counts, reasons, table, text
from tests.studies.patients.hospital import HEADED, ODALYS, TOBIAH, of_patient
from tests.world import signed_in


@pytest.fixture
def off_by_one(hospital):
    export = hospital.export()
    hospital.image(export, 1, ODALYS)
    hospital.image(export, 2, TOBIAH)
    rows = [("2.dcm", "MRN70001", "ACC0001", "Left mastectomy."), ("1.dcm", "MRN70002", "ACC0002", "Clear.")]
    return table(export / "list.csv", ("image", "mrn", "accession", "report"), *rows)


def test_a_row_that_its_header_contradicts_is_held_and_the_image_comes_in_under_the_header(hospital, off_by_one):
    for _ in range(2):
        result = hospital.take(off_by_one, "--clinical")
        assert (counts(result), hospital.conflicts()) == (
            (2, 2, 0),
            [("record", ["patient_id", "accession_number"])] * 2,
        )
    assert "the patient id and accession number differ" in reasons(result)["list.csv, row 2"]
    assert of_patient("MRN70002").identity.patient_name == "Brambleton^Tobiah"
    assert len(waiting_ids(Dataset.objects.get())) == 2


def test_mending_the_manifest_ends_its_conflicts(hospital, off_by_one):
    hospital.take(off_by_one, "--clinical")
    rows = [("2.dcm", "MRN70002", "Clear."), ("1.dcm", "MRN70001", "Left mastectomy.")]
    hospital.take(table(off_by_one, ("image", "mrn", "report"), *rows))
    assert (hospital.conflicts(), of_patient("MRN70001").report.text) == ([], "Left mastectomy.")


@pytest.mark.parametrize(("decision", "report"), [("--apply", "Pneumothorax."), ("--dismiss", None)])
def test_a_row_for_a_reused_accession_number_is_held_and_a_decision_lasts(hospital, decision, report):
    hospital.take_image("--clinical", StudyDate="20190102")
    rows = [
        ("Accession Number", "Patient Name", "DOB", "Study Date", "Report"),
        ("ACC0001", "Tobiah Brambleton", "1995-07-12", "2024-03-14", "Pneumothorax."),
    ]
    assert "the name, birth date and day differ" in reasons(hospital.attach(*rows))["row 2"]
    assert hospital.reports() == [None]
    hospital.settle(decision)
    hospital.attach(*rows)
    assert (hospital.reports(), hospital.conflicts()) == ([report], [])
    assert of_patient("MRN70001").identity.patient_name == "Quillfeather^Odalys"


@pytest.mark.parametrize(
    ("column", "value", "differences"),
    [
        ("MRN", "MRN70002", ["patient_id"]),
        ("Sex", "male", ["sex"]),
        ("Exam Date", "2024-03-15", ["day"]),
        ("Study UID", "1.2.3.4.99", ["study_uid"]),
        ("DOB", "5/6/61", ["birth_date"]),
        ("DOB", "3/4/61", None),
        ("DOB", "04-MAR-61", None),
        ("Name", "QUILLFEATHER, ODALYS M", None),
    ],
)
def test_a_row_is_compared_in_all_that_both_sides_know(hospital, column, value, differences):
    hospital.take_image()
    hospital.attach(("accession", column, "report"), ("ACC0001", value, "Clear."))
    expected = ([("record", differences)], [None]) if differences else ([], ["Clear."])
    assert (hospital.conflicts(), hospital.reports()) == expected


def test_of_two_studies_with_one_accession_number_a_row_finds_its_own(hospital):
    hospital.take_image()
    hospital.take_image(study=2, who=TOBIAH, AccessionNumber="ACC0001")
    hospital.attach(("accession", "name", "report"), ("ACC0001", "Tobiah Brambleton", "His."))
    assert hospital.reports() == [None, "His."]


def test_a_text_file_whose_name_is_ones_id_and_anothers_accession_number_is_held_for_both(hospital):
    export = hospital.export()
    hospital.image(export, 1, ODALYS | {"PatientID": "500123"}, "img/500123/a.dcm")
    hospital.image(export, 2, TOBIAH, "img/500999/a.dcm", AccessionNumber="500123")
    text(export / "reports" / "500123.txt", "Odalys Quillfeather\nFINDINGS: Left mastectomy.")
    assert "several patients" in reasons(hospital.take(export, "--clinical"))["reports/500123.txt"]
    assert hospital.reports() == [None, None] and "Odalys" not in str(list(Conflict.objects.values()))
    hospital.settle("--apply", of_patient("500123"))
    assert (hospital.reports(), hospital.conflicts()) == (["___\nFINDINGS: Left mastectomy.", None], [])


def test_a_text_file_or_an_sr_that_names_another_patient_is_held(hospital):
    export = hospital.export()
    for study in (1, 2):
        hospital.image(export, study, TOBIAH)
    text(export / "1.txt", f"{HEADED}FINDINGS: Large heart.")
    hospital.sr(export, "Clear.", 2, TOBIAH | {"PatientName": "Brambleton^Tabitha", "PatientSex": "F"})
    hospital.take(export)
    assert sorted(hospital.conflicts()) == [
        ("record", ["name", "sex"]),
        ("record", ["patient_id", "name", "birth_date"]),
    ]
    assert hospital.reports() == [None, None]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("flags", [[], ["--clinical"]])
def test_a_correction_from_the_pacs_is_held_and_applying_it_moves_the_study(hospital, flags, settings):
    first = hospital.image(hospital.export())
    corrected = pydicom.dcmread(first)
    corrected.update(TOBIAH)
    corrected.save_as(second := hospital.export() / "a.dcm")
    hospital.take(first, *flags)
    (before,) = hospital.studies()
    assert "under another patient" in reasons(hospital.take(second))["a.dcm"]
    assert hospital.studies() == [before]
    hospital.settle("--apply")
    hospital.take_image(study=2, who=TOBIAH)
    for path in (first, second):
        hospital.take(path)
    study = Study.objects.get(key=before["study"])
    assert (hospital.patients(), Patient.objects.count(), hospital.conflicts()) == (1, 1, [])
    assert (study.sex, study.age, study.date) == ("male", 28, Study.objects.last().date)
    stored = b"".join(path.read_bytes() for path in settings.FILE_STORE.glob("images/*/*"))
    assert b"Quillfeather" not in stored and before["patient"].encode() not in stored
    assert not flags or study.identity.patient_name == "Brambleton^Tobiah"


def test_a_corrected_name_keeps_the_patient_and_their_pseudonym(hospital):
    first = hospital.image(hospital.export(), PatientName="Trauma^Alpha")
    hospital.take(first, "--clinical")
    key, corrected = Patient.objects.get().key, pydicom.dcmread(first)
    corrected.update(ODALYS)
    corrected.save_as(first)
    hospital.take(first)
    hospital.settle("--apply")
    hospital.take_image(study=2)
    assert (Patient.objects.get().key, hospital.conflicts()) == (key, [])


@pytest.mark.parametrize(("flags", "studies"), [([], 1), (["--clinical"], 2)])
def test_new_pixels_under_another_patients_study_uid_are_held_but_a_clinic_gets_them(hospital, flags, studies):
    export = hospital.export()
    hospital.image(export, 1, ODALYS, "a.dcm")
    hospital.image(export, 1, TOBIAH, "b.dcm")
    text(export / "b.txt", "His.")
    for _ in range(2):
        assert "under another patient" in reasons(hospital.take(export, *flags))["b.dcm"]
        assert [len(study["images"]) for study in hospital.studies()] == [1] * studies
        assert hospital.reports() == [None, "His."][:studies]


def test_a_held_clinical_study_is_on_the_worklist_marked_and_without_priors(hospital, off_by_one):
    hospital.take_image("--clinical", study=3, StudyDate="20200101")
    hospital.take(off_by_one)
    clinician = signed_in(make_user("clinician", is_clinician=True))
    review = enlist(Study.objects.get(identity__accession="ACC0001"))
    page = clinician.get(review.get_absolute_url())
    assert "Identity in question" in clinician.get("/worklist/").text
    assert "Identity in question" in page.text and "Quillfeather, Odalys" in page.text
    assert page.context["priors"] == [] and "Clear." not in page.text
    hospital.settle("--dismiss")
    page = clinician.get(review.get_absolute_url())
    assert "Identity in question" not in page.text and len(page.context["priors"]) == 1


def test_whoever_imported_settles_on_the_imports_tab_and_others_see_only_a_count(hospital, off_by_one, researcher):
    hospital.take(off_by_one, "--clinical")
    Import.objects.update(user=researcher)
    dataset, (first, second) = f"/datasets/{Dataset.objects.get().pk}", Conflict.objects.order_by("pk")
    choices = {f"conflict-{first.pk}": "apply", f"conflict-{second.pk}": ""}
    other = signed_in(make_user("other", is_researcher=True))
    other.post(f"{dataset}/conflicts/", choices)
    page = other.get(f"{dataset}/imports/").text
    assert "Conflicts: 2" in page and "list.csv" not in page
    own = signed_in(researcher)
    page = own.get(f"{dataset}/imports/").text
    assert "list.csv, row 2" in page and "Left mastectomy." in page and "Brambleton" not in page
    own.post(f"{dataset}/conflicts/", choices)
    assert (hospital.reports(), len(hospital.conflicts())) == (["Left mastectomy.", None], 1)


def test_a_held_report_outlives_its_source_and_a_wrong_number_is_refused(hospital, off_by_one, command):
    hospital.take(off_by_one)
    shutil.rmtree(off_by_one.parent)
    with pytest.raises(CommandError, match="no open conflict 999999"):
        command("conflicts", "--dataset", "ward", "--apply", Conflict.objects.first().pk, 999999)
    assert hospital.settle("--apply") == [] and hospital.reports() == ["Left mastectomy.", "Clear."]


@pytest.mark.parametrize(
    ("column", "same", "other"),
    [
        ("Patient", "O'Brien-Vale, Mary Ann", "Tobiah Brambleton"),
        ("Pt Name", "OBRIEN VALE, MARYANN", "Amy O'Brien-Vale"),
        ("Pt MRN", "MRN70001", "MRN70002"),
        ("Patient DOB", "1961-03-04", "1995-07-12"),
        ("Date of Service", "3/14/2024", "3/15/2024"),
    ],
)
def test_a_hospitals_own_columns_and_spellings_are_compared(hospital, column, same, other):
    hospital.take_image(PatientName="O'Brien-Vale^Mary Ann")
    assert hospital.attach(("Acc #", column, "report"), ("ACC0001", same, "Hers."))["skipped"] == []
    hospital.attach(("Acc #", column, "report"), ("ACC0001", other, "Another's."))
    assert (hospital.reports(), len(hospital.conflicts())) == (["Hers."], 1)


@pytest.mark.parametrize(
    ("head", "is_held"),
    [
        ("Patient: Odalys Quillfeather MRN 70001 DOB 03/04/1961", False),
        ("Pt: BRAMBLETON, TOBIAH", True),
        ("MRN 70002 DOB 7/12/95", True),
    ],
)
@pytest.mark.parametrize("is_listed", [False, True])
def test_a_reports_head_is_compared_whether_it_lies_loose_or_in_a_row(hospital, head, is_held, is_listed):
    export = hospital.export()
    hospital.image(export, PatientName="Quillfeather^Odalys^Maria")
    text(export / "1.txt", f"{head}\nFINDINGS: Clear.")
    if is_listed:
        table(export / "manifest.csv", ("image", "mrn", "report"), ("1.dcm", "MRN70001", "1.txt"))
    for _ in range(2):
        hospital.take(export)
        assert (hospital.reports() == [None], len(hospital.conflicts())) == (is_held, is_held)
    if is_held:
        hospital.settle("--apply")
        hospital.take(export)
    assert "Clear." in hospital.reports()[0] and hospital.conflicts() == []


def test_a_held_report_loses_a_name_that_is_learned_later(hospital):
    hospital.take_image(PatientName="")
    hospital.attach(("accession", "sex", "report"), ("ACC0001", "M", "Odalys fell."))
    hospital.take_image(study=2)
    assert "___ fell." in str(Conflict.objects.get().held)

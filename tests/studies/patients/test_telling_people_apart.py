import pytest
from django.core.management import CommandError

from inference.models import ReportModel
from studies.datasets.pseudonyms import patient_pseudonym
from studies.models import Identity, Patient, Study
from tests.studies.importing.files import counts, picture, reasons, table
from tests.studies.patients.hospital import HEADED, ODALYS, TOBIAH, of_patient, person
from webapp.doctor.outcomes import Caution
from webapp.doctor.patients import patients as doctors_check

NORTH = ODALYS | {"PatientID": "100234", "IssuerOfPatientID": "NORTH"}
SOUTH = TOBIAH | {"PatientID": "100234", "IssuerOfPatientID": "SOUTH"}


def test_one_id_from_two_issuers_is_two_patients_and_erasing_one_leaves_the_other(hospital, command):
    export = hospital.export()
    for study, who in enumerate((NORTH, SOUTH), 1):
        hospital.image(export, study, who)
    assert hospital.take(export, "--clinical")["skipped"] == []
    assert (hospital.patients(), hospital.conflicts()) == (2, [])
    with pytest.raises(CommandError, match="fits several people"):
        command("erase_patient", "100234", "--dataset", "ward", "--yes")
    command("erase_patient", "100234", "--issuer", "SOUTH", "--dataset", "ward", "--yes")
    hospital.image(export, 3, NORTH)
    assert "withdrawn" in reasons(hospital.take(export))["2.dcm"]
    assert list(Identity.objects.values_list("patient_name", flat=True)) == ["Quillfeather^Odalys"] * 2


def test_each_of_two_namesakes_keeps_one_pseudonym_in_every_dataset(hospital):
    keys = []
    for hospital.dataset, people in (("one", (NORTH, SOUTH)), ("two", (SOUTH, NORTH))):
        for who in people:
            hospital.take_image(study=1 + (who is SOUTH), who=who)
        keys.append({study["study"]: study["patient"] for study in hospital.studies()})
    assert keys[0] == keys[1] and patient_pseudonym("100234") in keys[0].values()


@pytest.mark.parametrize(
    "spelling",
    [
        {"PatientName": "MUELLER^ZOE"},
        {"PatientName": "Muller^Zoe^Marie^Mrs"},
        {"PatientName": "Zoë Müller"},
        {"PatientName": "Müller^Z"},
        {"PatientID": "70001", "PatientName": "", "PatientBirthDate": "", "PatientSex": "O"},
        {"IssuerOfPatientID": "NORTH", "PatientBirthDate": "19000101"},
    ],
)
def test_another_spelling_of_one_person_is_that_person_in_the_same_split(hospital, spelling):
    zoe = person("0070001", "Müller^Zoë", "19610304", "F", SpecificCharacterSet="ISO_IR 100")
    hospital.take_image(who=zoe)
    hospital.take_image(study=2, who=zoe | spelling)
    assert (hospital.patients(), hospital.conflicts(), len({one["split"] for one in hospital.studies()})) == (1, [], 1)


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ({"PatientName": "Quillfeather^Ondine"}, "name"),
        ({"PatientBirthDate": "19610403"}, "birth_date"),
        ({"PatientSex": "M"}, "sex"),
    ],
)
@pytest.mark.parametrize(("decision", "patients"), [("--apply", 1), ("--dismiss", 2)])
def test_one_id_with_another_person_is_held_until_somebody_decides(hospital, other, difference, decision, patients):
    hospital.take_image()
    result = hospital.take_image(study=2, who=ODALYS | other)
    assert (hospital.patients(), hospital.conflicts()) == (2, [("namesake", [difference])])
    assert "Held as conflict" in reasons(result)["2.dcm"]
    hospital.settle(decision)
    hospital.take_image(study=3, who=ODALYS | other)
    assert (hospital.patients(), Patient.objects.count(), hospital.conflicts()) == (patients, patients, [])
    assert len({study.date - study.date.min for study in Study.objects.all()}) == patients


def test_a_study_that_fits_two_namesakes_alike_joins_neither(hospital):
    for study, who in enumerate((NORTH, SOUTH, person("100234", "", "", "")), 1):
        hospital.take_image(study=study, who=who)
    assert (hospital.patients(), hospital.conflicts()) == (3, [("namesake", [])] * 2)


def test_two_patients_whose_study_id_is_the_same_have_a_study_each(hospital):
    export = hospital.export()
    hospital.image(export, 1, ODALYS)
    hospital.image(export, 2, TOBIAH)
    table(export / "list.csv", ("image", "Study ID", "report"), ("1.dcm", 1, "Hers."), ("2.dcm", 1, "His."))
    assert (counts(hospital.take(export, "--clinical")), hospital.conflicts()) == ((2, 2, 2), [])
    assert (of_patient("MRN70001").report.text, of_patient("MRN70002").report.text) == ("Hers.", "His.")


def test_a_column_patient_beside_an_mrn_is_the_name(hospital):
    export = hospital.export()
    rows = [
        ("1.png", "Quillfeather, Odalys", "MRN70001", f"{HEADED}FINDINGS: Large heart."),
        ("2.png", "Doe, John", "MRN70002", "FINDINGS: Clear."),
        ("3.png", "Doe, John", "MRN70003", "FINDINGS: John Doe has an effusion."),
    ]
    for name, *_ in rows:
        picture(export / name)
    hospital.take(table(export / "list.csv", ("image", "Patient", "MRN", "Report"), *rows))
    assert hospital.patients() == 3
    assert not [word for word in ("Quill", "Odalys", "Doe", "MRN7") if word in str(hospital.studies())]


def test_lost_zeros_make_no_second_patient_and_erasure_takes_every_study(hospital, command):
    export, who = hospital.export(), ODALYS | {"PatientID": "0070001"}
    hospital.image(export, 1, who, AccessionNumber="0090001")
    row = ("1.dcm", "70001", "90001", "MRN: 0070001 Acc: 0090001\nFINDINGS: Clear.")
    hospital.take(table(export / "list.csv", ("image", "mrn", "accession", "report"), row))
    hospital.take_image(study=2, who=who)
    assert (hospital.patients(), hospital.reports()[0]) == (1, "MRN: ___ Acc: ___\nFINDINGS: Clear.")
    command("erase_patient", "0070001", "--dataset", "ward", "--yes")
    assert counts(hospital.take(export / "list.csv")) == (0, 0, 0)


def test_files_that_name_nobody_but_share_a_birth_date_are_not_one_patient(hospital):
    for study in (1, 2):
        hospital.take_image(study=study, who=person("ANONYMOUS", "Anonymous", "19700101", "F"))
    assert hospital.patients() == 2


@pytest.mark.parametrize("flags", [[], ["--clinical"]])
def test_doctor_lists_two_people_stored_as_one_and_their_files_part_them(hospital, flags):
    export = hospital.export()
    for study, who in enumerate((NORTH, SOUTH), 1):
        hospital.image(export, study, who)
    hospital.take(export, *flags)
    first, second = Patient.objects.order_by("pk")
    Study.objects.update(patient=first)
    second.delete()
    Patient.objects.update(handle="", person={})
    with pytest.raises(Caution, match=rf"two people each: {first.key} in ward \(birth date, .*sex\)"):
        doctors_check()
    hospital.take(export)
    hospital.settle("--apply")
    assert (hospital.patients(), hospital.studies()[0]["patient"]) == (2, first.key)
    assert "No stored patient" in doctors_check()


@pytest.mark.parametrize("is_trained_on", [False, True])
def test_pictures_whose_patient_becomes_known_share_a_split_unless_a_model_was_fitted(hospital, is_trained_on):
    export = hospital.export()
    names = [picture(export / f"{number}.png").name for number in range(6)]
    hospital.take(table(export / "first.csv", ["image"], *([name] for name in names)))
    before = [study["split"] for study in hospital.studies()]
    if is_trained_on:
        ReportModel.objects.create(name="model").fitted_patients.add(Patient.objects.first())
    result = hospital.take(table(export / "second.csv", ["image", "mrn"], *((name, "MRN1") for name in names)))
    assert len(set(before)) > 1 and hospital.patients() == 1
    assert [study["split"] for study in hospital.studies()] == (before if is_trained_on else before[:1] * 6)
    assert ("another split" in " ".join(result["notes"])) == is_trained_on
    assert not is_trained_on or ReportModel.objects.get().fitted_patients.get() == Patient.objects.get()

"""Ids and names that many studies or people have."""

from studies.datasets.lookup import CROWD
from studies.models import Alias, Conflict, Dataset, Patient, Study
from studies.patients.overlap import same_patients
from studies.patients.registry import MOST_NAMESAKES
from tests.studies.importing.files import picture, table

MANY = range(CROWD + 3)


def take(hospital, header, rows):
    export = hospital.export()
    listed = [(picture(export / str(n) / "IM0001.png").relative_to(export), *row) for n, row in enumerate(rows)]
    return hospital.take(table(export / "list.csv", ("image", *header), *listed))


def test_a_number_on_every_row_names_a_study_with_its_patient(hospital, command):
    take(hospital, ("accession", "mrn"), [("1", f"MRN7{n:04d}") for n in MANY])
    assert Alias.objects.filter(kind=Alias.Kind.ACCESSION).count() == CROWD
    hospital.attach(("accession", "mrn", "report"), *(("1", f"MRN7{n:04d}", f"Rib {n}.") for n in MANY))
    assert hospital.reports() == [f"Rib {n}." for n in MANY]
    rows = [("IM0001.png", f"MRN7{n:04d}", 1) for n in MANY]
    labels = table(hospital.export() / "labels.csv", ("image", "mrn", "edema"), *rows)
    command("import_labels", labels, "--dataset", "ward", "--source", "image")
    assert Study.objects.filter(labels__isnull=False).count() == len(MANY)


def test_a_file_name_on_every_row_does_not_contradict_the_accession_number(hospital, command):
    take(hospital, ("accession",), [(f"ACC{n}",) for n in MANY])
    labels = table(hospital.export() / "a.csv", ("image", "accession", "edema"), ("IM0001.png", f"ACC{MANY[-1]}", 1))
    command("import_labels", labels, "--dataset", "ward", "--source", "image")
    assert Study.objects.get(labels__isnull=False) == Study.objects.order_by("pk").last()


def test_an_id_that_everybody_has_stops_raising_conflicts(hospital):
    take(hospital, ("mrn", "dob"), [("12345", f"{1950 + n}-01-20") for n in MANY])
    assert hospital.patients() == len(MANY)
    assert Conflict.objects.values("study").distinct().count() == MOST_NAMESAKES - 1


def test_exports_that_each_count_their_studies_from_one_stay_apart(hospital):
    reports = ["First.", "Second.", "Third.", "Fourth."]
    for report in reports:
        take(hospital, ("study id", "report"), [("1", report)])
    assert [(study["report"]["text"], len(study["images"])) for study in hospital.studies()] == [
        (report, 1) for report in reports
    ]


def test_a_patient_is_known_in_another_dataset_under_another_key(hospital):
    take(hospital, ("mrn", "issuer"), [("0070001", "North")])
    hospital.dataset = "other"
    take(hospital, ("mrn", "issuer"), [("70001", "North"), ("70001", "South")])
    own, same, _ = Patient.objects.order_by("pk")
    Patient.objects.filter(pk=same.pk).update(key="P-KEPTFROMBEFORE")
    ward = Dataset.objects.get(name="ward")
    assert same_patients(ward, ward.studies.all(), Patient.objects.exclude(dataset=ward)) == {(own.pk, same.pk)}

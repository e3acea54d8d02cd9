import pydicom
import pytest
from django.conf import settings
from django.core.management import CommandError

from jobs.models import Job
from studies.images.decoding import decode
from studies.models import Dataset, Image, LabelSet
from tests.factories import make_dataset
from workflows.demo.cases import draw_case
from workflows.demo.report_writer import write_report


def test_the_demo_is_imported_with_its_truth_and_the_labels_of_its_reports(command):
    assert command("demo", "--studies", 5, "--seed", 3)["studies"] == 5
    dataset = Dataset.objects.get(name="demo", synthetic=True)
    expected = [draw_case(3, number) for number in range(5)]
    rows = dataset.label_sets.get(name="truth", source="image").rows.all()
    assert sorted(
        (row.study.report.text.strip(), row.subtypes, row.study.age, row.study.sex) for row in rows
    ) == sorted(
        (write_report(case).strip(), [subtype.slug for subtype in case.subtypes], case.age, case.sex)
        for case in expected
    )
    assert all(study.clinical_notes and study.view == "PA" for study in dataset.studies.all())
    assert LabelSet.objects.get(name="rules").rows.count() == 5
    path = rows[0].study.frontal_image.path
    assert (pydicom.dcmread(path).BitsStored, decode(path).spacing is not None) == (12, True)
    assert list((settings.FILE_STORE / "demo").iterdir()) == []


def test_a_second_run_adds_nothing_and_a_larger_one_only_what_is_new(command):
    command("demo", "--studies", 2)
    first = set(Image.objects.values_list("pk", "digest"))
    assert command("demo", "--studies", 2)["studies"] == 2
    assert command("demo", "--studies", 3)["studies"] == 3
    assert first < set(Image.objects.values_list("pk", "digest"))
    assert Image.objects.count() == LabelSet.objects.get(name="truth").rows.count() == 3


def test_phantoms_never_join_real_studies(command):
    make_dataset("demo")
    with pytest.raises(CommandError, match="holds real studies"):
        command("demo")


def test_the_admin_form_queues_the_demo(researcher_client):
    researcher_client.post("/admin/launch/demo/", {"studies": 30, "seed": 2, "dataset": "demo"})
    assert Job.objects.get().arguments == {"studies": 30, "seed": 2, "dataset": "demo"}


def test_real_files_are_refused_by_the_demo(command, tmp_path):
    dataset = make_dataset("demo", synthetic=True)
    with pytest.raises(CommandError, match="demo holds drawn phantoms"):
        command("import_studies", tmp_path, "--dataset", "demo")
    assert not dataset.imports.exists()

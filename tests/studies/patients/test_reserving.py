import shutil

import pydicom
import pytest

from studies.models import Dataset, Patient, Study
from tests.studies.importing.files import picture, table
from tests.studies.patients.hospital import ODALYS, TOBIAH
from training.pairs.targets import learnable_studies


@pytest.fixture
def hold_out(command, tmp_path):
    def all_of(dataset):
        keys = Study.objects.filter(dataset__name=dataset).values_list("key")
        command("set_split", table(tmp_path / "list.csv", ["study"], *keys), "--dataset", dataset)

    return all_of


def learnable_in(name):
    Study.objects.update(split="train")
    return learnable_studies(Dataset.objects.get(name=name))


def test_a_benchmarks_patient_who_comes_into_another_dataset_later_is_not_trained_on(hospital, hold_out):
    hospital.take_image(who=ODALYS)
    hold_out("ward")

    hospital.dataset = "later"
    hospital.take_image(study=2, who=ODALYS)
    hospital.take_image(study=3, who=TOBIAH)

    assert [study.sex for study in learnable_in("later")] == ["male"]


def test_nor_is_their_image_under_another_name(command, tmp_path, hold_out):
    tested = picture(tmp_path / "first" / "tested.png")
    command("import_studies", tested.parent, "--dataset", "first")
    hold_out("first")

    shutil.copy(tested, picture(tmp_path / "later" / "other.png").with_name("renamed.png"))
    command("import_studies", tmp_path / "later", "--dataset", "later")

    (learnable,) = learnable_in("later")
    assert Study.objects.filter(dataset__name="later").count() == 2
    assert learnable.frontal_image.digest != Study.objects.get(dataset__name="first").frontal_image.digest


@pytest.mark.django_db(transaction=True)
def test_a_benchmarks_study_that_was_under_the_wrong_patient_is_not_trained_on_under_the_right_one(hospital, hold_out):
    corrected = pydicom.dcmread(first := hospital.image(hospital.export()))
    hospital.take(first)
    hold_out("ward")
    hospital.take_image(study=2, who=TOBIAH)
    assert learnable_in("ward").count() == 1

    corrected.update(TOBIAH)
    corrected.save_as(second := hospital.export() / "a.dcm")
    hospital.take(second)
    hospital.settle("--apply")

    assert Patient.objects.count() == 1 and not learnable_in("ward")

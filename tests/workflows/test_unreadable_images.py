"""An image that has become unreadable costs its own study, by name, and not the job."""

import os
from unittest.mock import Mock

import numpy as np
import pytest
from django.core.management import CommandError
from PIL import Image as Pillow

from studies.images import screening
from studies.images.decoding import decode
from studies.models import Study
from tests.factories import make_dataset, make_label_set, make_study
from tests.training.wards import DENYING, STATING
from workflows.experiment.design import ExperimentDesign
from workflows.experiment.members import gather_cohorts
from workflows.experiment.planning import ExperimentConfig

FEW = ("--steps", 1, "--batch", 2, "--validations", 0)
JOBS = {
    "drafts": ("draft", "--model", "{model}", "--split", "all"),
    "scores": ("score_model", "{model}", "--method", "preference"),
    "hidden rates": ("hidden_rates", "--subtypes", "cardiomegaly"),
    "SCAR check": ("scar_check", "--reference", "readers"),
    "pairs": ("pairs", "--subtypes", "cardiomegaly", "--pairs", 8),
    "SFT": ("train", "--method", "sft", *FEW),
    "export": ("train", "--method", "sft", "--elsewhere", *FEW),
    "degrading": ("degrade", "blur:1"),
    "evaluation": ("evaluate", "--split", "all", "--no-learned-scorers", "--models", "{model}"),
    "probe": ("score_model", "{model}", "--method", "probe", "--findings", "cardiomegaly"),
    "GRPO": ("train", "--method", "grpo", "--steps", 3, "--batch", 4, "--validations", 0),
}
SLOW = ("pairs", "evaluation", "GRPO", "scores", "probe")


@pytest.fixture
def ward(command):
    dataset = make_dataset()
    studies = [make_study(dataset, (STATING, DENYING)[number % 2]) for number in range(12)]
    command("label", "--dataset", dataset)
    make_label_set(dataset, "readers", "image", {study: {"cardiomegaly": "present"} for study in studies})
    return dataset


@pytest.mark.parametrize("job", [pytest.param(job, marks=[pytest.mark.system] * (job in SLOW)) for job in JOBS])
def test_a_job_names_the_study_and_goes_on(ward, command, tiny_model, job):
    Study.objects.filter(key="s1").update(key="cut short")
    path = Study.objects.get(key="cut short").frontal_image.path
    path.write_bytes(path.read_bytes()[:200])
    result = command(*(str(each).format(model=tiny_model) for each in JOBS[job]), "--dataset", ward)
    assert any("its image cannot be read: study cut short." in note for note in result["notes"])


def test_an_experiment_draws_its_cohorts_without_the_study(ward, command, tiny_model):
    for number in range(40):  # So that each fold has both kinds, whichever ids its patients got.
        make_study(ward, (STATING, DENYING)[number % 2])
    command("label", "--dataset", ward)
    lost, labels = Study.objects.get(key="s1"), ward.label_sets.get(name="rules")
    lost.frontal_image.path.unlink()
    asked = ExperimentConfig(dataset=ward, finding="cardiomegaly", folds=2, labels=labels).checked()
    design, job = ExperimentDesign.within(asked.as_json()), Mock(track=lambda _, items, total: items)
    tested = {member.study_id for cohort in gather_cohorts(job, design, labels, None) for member in cohort.test}
    assert tested and lost.pk not in tested
    assert any("study s1." in call.args[0] for call in job.note.call_args_list)


def test_exported_pairs_lack_that_study_alone(ward, command, tmp_path):
    made = command("pairs", "--dataset", ward, "--from-reports", "--subtypes", "cardiomegaly")
    Study.objects.get(key="s1").frontal_image.path.unlink()
    result = command("export_pairs", made["pair_set"], tmp_path / "pairs.jsonl", "--images", tmp_path / "images")
    assert (result["pairs"], "study s1." in result["notes"][0]) == (made["pairs"] - 1, True)


def test_a_run_that_was_prepared_before_the_loss_goes_on_without_the_study(ward, command, tiny_model, tmp_path):
    (run,) = command("train", "--dataset", ward, "--method", "sft", "--elsewhere", *FEW)["runs"]
    Study.objects.get(key="s1").frontal_image.path.unlink()
    assert "study s1." in " ".join(command("export_run", run, tmp_path / "run")["notes"])
    assert len(list((tmp_path / "run" / "images").iterdir())) == 11


def test_with_no_image_left_the_job_fails_and_says_why(ward, command, tiny_model):
    for study in ward.studies.all():
        study.frontal_image.path.unlink()
    with pytest.raises(CommandError, match=r"No image of these studies can be read\. The first is of study s"):
        command("train", "--dataset", ward, "--method", "sft", *FEW)


def test_a_file_is_read_again_only_when_it_has_changed(db, monkeypatch):
    def faults():
        check = screening.Screening()
        list(check.readable([study.pk]))
        check.conclude(print)
        return list(check.faults.values())

    study = make_study(make_dataset())
    path = study.frontal_image.path
    study.images.update(pixel_digest=decode(path).pixel_digest())
    assert faults() == []
    with monkeypatch.context() as patch:
        patch.delattr(screening.hashlib, "file_digest")
        assert faults() == []

    pixels = np.array(Pillow.open(path))
    Pillow.fromarray(pixels).save(path, compress_level=0)
    assert faults() == []
    Pillow.fromarray(pixels.T).save(path, compress_level=0)
    os.utime(path, (1, 1))
    assert faults() == [screening.CHANGED]

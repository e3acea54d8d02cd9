import errno
import math
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

from errors import UserError, known_cause
from inference.adapters import WEIGHTS
from studies.findings import BUILT_IN
from tests.training.trainer.folders import Watcher, make_folder, trainer_for
from tests.training.trainer.gradients import first_batch
from training.methods import TrainingMethod
from training.presets import Settings
from training.trainer import loop
from training.trainer.choice import validation_f1
from training.trainer.folder import read_json

KILLED_IN_STEP_6 = """
import os, signal, sys
from pathlib import Path
from studies.findings import BUILT_IN
from tests.training.trainer.folders import Watcher, trainer_for
from training.trainer.folder import RunFolder

def kill(activity, done=0, total=0):
    if (activity, done) == ("Training", 5):
        os.kill(os.getpid(), signal.SIGKILL)

trainer_for(RunFolder(Path(sys.argv[1])), Watcher(kill)).run()
"""


@pytest.fixture
def make(tmp_path, tiny_backbone):
    return lambda method, name="run", **options: make_folder(tmp_path / name, tiny_backbone, method, **options)


def losses(folder):
    return [record["loss"] for record in folder.metrics()]


def with_validation_losses(trainer, values):
    values = iter(values)
    trainer.stepper.measure = lambda batch: {"loss": next(values)}
    return trainer


@pytest.mark.system
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(make, subprocess_environment):
    options = {"steps": 8, "validations": 2, "dropout": 0.1, "micro_batch": 2, "cosine": True, "keep_last": True}
    broken, unbroken = (
        make(TrainingMethod.PU_DPO, "broken", **options),
        make(TrainingMethod.PU_DPO, "unbroken", **options),
    )
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_STEP_6, broken.path], env=subprocess_environment)
    assert (killed.returncode, len(broken.metrics())) == (-9, 5)
    watcher = Watcher()
    trainer_for(broken, watcher).run()
    trainer_for(unbroken).run()
    assert watcher.lines[0] in ("Resuming after step 4.", "Resuming after step 5.")
    assert losses(broken) == pytest.approx(losses(unbroken), abs=1e-6)
    torch.testing.assert_close(load_file(broken.adapter / WEIGHTS), load_file(unbroken.adapter / WEIGHTS))


def test_the_reference_after_sft_is_the_sft_model(make):
    sft, from_bare, from_sft = (
        make(TrainingMethod.SFT, "sft"),
        make(TrainingMethod.DPO, "bare"),
        make(TrainingMethod.DPO, "after"),
    )
    trainer_for(sft).run()
    shutil.copytree(sft.adapter, from_sft.start)
    trainer_for(from_bare).run()  # It leaves the bare backbone's scores of the same pairs in the cache.
    trainer_for(from_sft).run()
    assert [losses(from_bare)[0], losses(from_sft)[0]] == pytest.approx([math.log(2)] * 2, abs=1e-5)
    assert losses(from_bare)[1] != pytest.approx(losses(from_sft)[1], abs=1e-4)


def test_a_second_method_on_the_same_pairs_encodes_and_scores_nothing_again(make):
    trainer_for(make(TrainingMethod.DPO, "first")).run()
    second = trainer_for(make(TrainingMethod.PU_DPO, "second"))
    second.backbone.encode = second.scorer.policy = None
    second.prepare()
    assert [len(pair) for pair in second.scorer.references(first_batch(second).examples)] == [2] * 6


def test_sft_learns_to_write_what_is_on_the_image(make):
    trainer = trainer_for(make(TrainingMethod.SFT, steps=150, all_linear=True, rank=16, learning_rate=3e-3))
    trainer.run()
    examples = trainer.folder.examples("train")
    assert ["cardiomegaly" in text for (text,) in trainer.generator.write([each.input for each in examples])] == [
        True,
        False,
    ] * 4


def test_training_stops_early_and_keeps_the_step_with_the_lowest_validation_loss(make):
    folder = make(TrainingMethod.SFT, steps=10, validations=10, patience=2)
    with_validation_losses(trainer_for(folder), [3, 1, 2, 4]).run()
    shorter = make(TrainingMethod.SFT, "two-steps", steps=2)
    trainer_for(shorter).run()
    assert (len(folder.metrics()), read_json(folder.result_file)["step"]) == (4, 2)
    torch.testing.assert_close(load_file(folder.adapter / WEIGHTS), load_file(shorter.adapter / WEIGHTS))


@pytest.mark.parametrize(("keep_last", "step"), [(False, 3), (True, 4)])
def test_f1_chooses_between_the_two_lowest_losses_unless_the_last_step_is_kept(make, monkeypatch, keep_last, step):
    scores = iter([0.2, 0.6])
    monkeypatch.setattr(loop, "validation_f1", lambda *_: next(scores))
    folder = make(TrainingMethod.DPO, steps=4, validations=4, choice=True, keep_last=keep_last)
    with_validation_losses(trainer_for(folder), [1, 5, 2, 4]).run()
    assert read_json(folder.result_file)["step"] == step


def test_a_loss_that_is_not_finite_fails_and_keeps_the_last_checkpoint(make):
    folder = make(TrainingMethod.DPO, learning_rate=1e30)
    with pytest.raises(UserError, match="not finite at step 2"):
        trainer_for(folder).run()
    assert len(torch.load(folder.checkpoint)["metrics"]) == 1


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint_whole(make, monkeypatch):
    folder, save = make(TrainingMethod.DPO), torch.save

    def save_until_full(state, file):
        if len(state["metrics"]) > 1:
            file.write(b"half of it")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(state, file)

    monkeypatch.setattr(torch, "save", save_until_full)
    with pytest.raises(OSError) as failure:
        trainer_for(folder).run()
    assert known_cause(failure.value).startswith("The disk is full.")
    assert len(torch.load(folder.checkpoint)["metrics"]) == 1
    assert not list(folder.path.glob(".partial*"))


def test_the_learning_rate_warms_up_and_follows_a_cosine():
    settings = Settings(learning_rate=1, warm_up=1 / 3, cosine=True)
    rates = [loop.learning_rate_at(step, 6, settings) for step in range(1, 7)]
    assert rates == pytest.approx([0.5, 1, 1, 0.8536, 0.5, 0.1464], abs=1e-4)


def test_f1_counts_only_the_findings_that_it_is_asked_about():
    examples = [
        SimpleNamespace(input=None, stated=["cardiomegaly"]),
        SimpleNamespace(input=None, stated=["no_finding"]),
    ]
    drafts = [["Findings: There is cardiomegaly."], ["Findings: The lungs are clear."]]
    generator = SimpleNamespace(write=lambda _: drafts, vocabulary=BUILT_IN)
    assert validation_f1(generator, examples, ["cardiomegaly"], False, lambda *_: None) == 1


def test_pairs_that_differ_only_past_the_longest_response_teach_nothing(make):
    trainer = trainer_for(folder := make(TrainingMethod.DPO, steps=2))
    trainer.backbone.max_response_tokens = 1
    trainer.run()
    assert [record["loss"] for record in folder.metrics()] == pytest.approx([math.log(2)] * 2)

import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch

from errors import UserError
from storage.disk_cache import DiskCache
from tests.servers import free_port
from tests.training.trainer.folders import make_folder, trainer_for
from tests.training.trainer.gradients import first_batch, gradient, moved_from_the_reference
from training.batches import Batch
from training.methods import TrainingMethod
from training.objectives import pu_dpo_loss
from training.trainer.folder import RunFolder

CASES = {
    **{method.value: (method, 0.0001) for method in TrainingMethod},
    "pu-dpo-clamped": (TrainingMethod.PU_DPO, 0.9),
    "pu-sft-clamped": (TrainingMethod.PU_SFT, 0.999),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory, tiny_backbone):
    root = tmp_path_factory.mktemp("runs")
    learner = trainer_for(make_folder(root / "learner", tiny_backbone, TrainingMethod.DPO, steps=12))
    learner.run()
    torch.save([weights.detach() for weights in learner.stepper.parameters], root / "learned.pt")
    for name, (method, rate) in CASES.items():
        make_folder(root / name, tiny_backbone, method, rate, batch=7, micro_batch=2)
    return root


def in_one_piece(folder):
    trainer = moved_from_the_reference(RunFolder(folder))
    trainer.stepper.micro_batch = 7
    return trainer, *gradient(trainer)


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_is_the_same_for_every_micro_batch(folders, case):
    trainer, terms, expected = in_one_piece(folders / case)
    assert terms.get("clamped", 0) == case.endswith("clamped")
    assert expected.norm() > 1e-2
    for trainer.stepper.micro_batch in (1, 2, 4):
        split_terms, split = gradient(trainer)
        torch.testing.assert_close(split, expected, atol=1e-5, rtol=1e-3)
        assert split_terms == pytest.approx(terms, abs=1e-4)


def assert_trains_on(trainer, batch, loss):
    """Returns the trainer's terms, which it gets in micro-batches."""
    expected = torch.cat([each.flatten() for each in torch.autograd.grad(loss, trainer.stepper.parameters)])
    trainer.schedule = [batch]
    terms, actual = gradient(trainer)
    assert terms["loss"] == pytest.approx(loss.item(), abs=1e-5) and expected.norm() > 1e-2
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-3)
    return terms


@pytest.mark.parametrize("clamped", [True, False])
def test_pu_dpo_trains_on_the_public_loss(folders, clamped):
    """The model agrees with the labels, which clamps the negative risk. Their opposites do not."""
    trainer = moved_from_the_reference(RunFolder(folders / "pu-dpo"))
    trainer.stepper.settings = replace(trainer.settings, kl=0)
    pairs = [replace(pair, labeled=pair.labeled == clamped) for pair in first_batch(trainer).examples]
    references = trainer.scorer.references(pairs)
    scores = zip(trainer.scorer.policy(pairs), references, strict=True)
    gains = [[own.sum() - start.sum() for own, start in zip(*pair, strict=True)] for pair in scores]
    margins = trainer.settings.beta * torch.stack([stating - silent for stating, silent in gains])
    loss = pu_dpo_loss(margins, torch.tensor([pair.labeled for pair in pairs]), 0.3)
    assert assert_trains_on(trainer, Batch(pairs, hidden_rate=0.3), loss)["clamped"] == clamped


def test_emphasis_counts_a_reports_opening_that_many_times(folders):
    trainer = moved_from_the_reference(RunFolder(folders / "sft"))
    trainer.stepper.settings = replace(trainer.settings, emphasis=4)
    reports = [replace(each, opening=" ".join(each.responses[0].split()[:2])) for each in first_batch(trainer).examples]
    openings = [replace(each, responses=[each.opening], finished=False) for each in reports]
    tokens = torch.cat([scores for (scores,) in trainer.scorer.policy([*reports, *openings * 3])])
    assert_trains_on(trainer, Batch(reports), -tokens.mean())


@pytest.mark.system
def test_two_processes_get_the_gradient_of_one(folders, subprocess_environment):
    launcher = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    command = [sys.executable, "-m", *launcher, "-m", "tests.training.trainer.gradients"]
    subprocess.run([*command, *(folders / case for case in CASES)], env=subprocess_environment, check=True)
    for case in CASES:
        _, terms, expected = in_one_piece(folders / case)
        for process in (0, 1):
            shared_terms, shared = torch.load(folders / case / f"gradient-{process}.pt")
            torch.testing.assert_close(shared, expected, atol=1e-5, rtol=1e-3)
            assert shared_terms == pytest.approx(terms, abs=1e-4)


@pytest.mark.parametrize("case", ["pu-dpo-clamped", "dr-dpo"])
def test_out_of_memory_halves_the_micro_batch_and_keeps_the_gradient(folders, monkeypatch, case):
    trainer, terms, expected = in_one_piece(folders / case)
    score = trainer.scorer.policy

    def score_one_with_checkpointing(examples):
        if torch.is_grad_enabled() and (len(examples) > 1 or not trainer.stepper.checkpointing):
            raise torch.OutOfMemoryError
        return score(examples)

    monkeypatch.setattr(trainer.scorer, "policy", score_one_with_checkpointing)
    halved_terms, halved = gradient(trainer)
    remedies = ["micro-batches of 3", "micro-batches of 1", "gradient checkpointing"]
    assert trainer.watcher.lines == [f"Out of memory: going on with {remedy}." for remedy in remedies]
    torch.testing.assert_close(halved, expected, atol=1e-5, rtol=1e-3)
    assert halved_terms["loss"] == pytest.approx(terms["loss"], abs=1e-5)

    monkeypatch.setattr(trainer.scorer, "policy", Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(UserError, match="Out of memory on a single example"):
        gradient(trainer)


@pytest.mark.parametrize(("case", "micro_batch", "scored"), [("pu-dpo", 2, 7), ("pu-dpo-clamped", 1, 8)])
def test_only_a_micro_batch_that_guessed_the_clamp_wrong_runs_twice(folders, case, micro_batch, scored):
    """Alone, the first unlabeled pair always looks unclamped."""
    trainer, _, _ = in_one_piece(folders / case)
    trainer.stepper.micro_batch, trainer.scorer.policy = micro_batch, Mock(wraps=trainer.scorer.policy)
    gradient(trainer)
    assert sum(len(call.args[0]) for call in trainer.scorer.policy.call_args_list) == scored


def test_references_that_the_cache_has_dropped_are_scored_as_at_the_start(folders, tmp_path):
    trainer, terms, expected = in_one_piece(folders / "pu-dpo")
    trainer.backbone.release_encoder()
    trainer.scorer.features.cache = DiskCache(tmp_path, 2**30)
    uncached_terms, uncached = gradient(trainer)
    assert uncached_terms == pytest.approx(terms, abs=1e-4)
    torch.testing.assert_close(uncached, expected, atol=1e-5, rtol=1e-3)

"""The trainer for TRL against Overread's own."""

import subprocess
import sys
from statistics import fmean

import pytest
import torch
from datasets import Dataset
from trl import DPOConfig

from overread.trl import HalfLabeled, PUDPOTrainer, load_pairs
from tests.overread_package.stepping import QUIET, in_trl, moved
from tests.servers import free_port
from tests.training.pairs.conftest import generator, ward  # noqa: F401
from tests.training.pairs.test_pages import pair_set  # noqa: F401
from tests.training.trainer.folders import make_folder, trainer_for
from tests.training.trainer.gradients import gradient
from training.methods import TrainingMethod


@pytest.fixture(scope="module", params=[(0.05, 1, False), (0.9, 12, True)], ids=["free", "clamped"])
def case(request, tmp_path_factory, tiny_backbone):
    rate, steps, clamped = request.param
    path = tmp_path_factory.mktemp("trl")
    learner = trainer_for(make_folder(path / "first", tiny_backbone, TrainingMethod.DPO, steps=steps, batch=8))
    learner.run()
    folder = make_folder(path / "run", tiny_backbone, TrainingMethod.PU_DPO, rate, batch=8)
    torch.save([weights.data for weights in learner.stepper.parameters], folder.path / "learned.pt")
    terms, expected = gradient(moved(folder))
    assert terms["clamped"] == clamped
    return folder, terms["loss"], expected


@pytest.mark.system
@pytest.mark.parametrize(("per_device", "accumulation"), [(8, 1), (2, 4)])
def test_its_loss_and_gradients_are_those_of_overreads_trainer(case, per_device, accumulation):
    folder, loss, expected = case
    found = in_trl(folder, per_device, accumulation)
    assert found[0] == pytest.approx(loss, abs=1e-4)
    torch.testing.assert_close(found[1], expected, atol=1e-5, rtol=1e-3)


@pytest.mark.system
def test_two_processes_share_the_clamp(case, subprocess_environment):
    folder, _, expected = case
    launcher = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    subprocess.run(
        [sys.executable, "-m", *launcher, "-m", "tests.overread_package.stepping", folder.path],
        env=subprocess_environment,
        check=True,
    )
    torch.testing.assert_close(torch.load(folder.path / "gradient.pt"), expected, atol=1e-5, rtol=1e-3)


@pytest.mark.system
def test_it_trains_on_exported_pairs_with_their_images_and_without(command, pair_set, tiny_backbone, tmp_path):  # noqa: F811
    from peft import LoraConfig
    from transformers import AutoModelForImageTextToText, AutoProcessor

    command("export_pairs", pair_set.pk, tmp_path / "pairs.jsonl", "--images", tmp_path / "images")
    pairs, processor = load_pairs(tmp_path / "pairs.jsonl"), AutoProcessor.from_pretrained(tiny_backbone, backend="pil")
    texts = pairs.remove_columns("images").map(
        lambda row: (
            {"prompt": "Report:"} | {side: row[side][0]["content"][0]["text"] for side in ("chosen", "rejected")}
        )
    )
    config = DPOConfig(
        tmp_path, per_device_train_batch_size=4, max_steps=12, learning_rate=2e-3, logging_steps=1, **QUIET
    )
    for data, processing in ((pairs, processor), (texts, processor.tokenizer)):
        model, adapter = (
            AutoModelForImageTextToText.from_pretrained(tiny_backbone),
            LoraConfig(target_modules=["q_proj", "v_proj"]),
        )
        trainer = PUDPOTrainer(
            model, args=config, train_dataset=data, processing_class=processing, peft_config=adapter, hidden_rate=0.2
        )
        trainer.train()
        first, *later = (each["loss"] for each in trainer.state.log_history if "loss" in each)
        assert first == pytest.approx(0.6931, abs=1e-3) and fmean(later[-4:]) < first


@pytest.mark.system
def test_a_step_has_one_subtype_and_half_of_it_labeled():
    pairs = Dataset.from_dict({"subtype": list("aaaabbbbcc"), "labeled": [True, False, False, False] * 2 + [False] * 2})
    drawn = [pairs[index] for _ in range(10) for index in HalfLabeled(pairs, 4, _)]
    for step in zip(*[iter(drawn)] * 4, strict=True):
        assert [each["labeled"] for each in step] == [True, True, False, False]
        assert {each["subtype"] for each in step} in ({"a"}, {"b"})

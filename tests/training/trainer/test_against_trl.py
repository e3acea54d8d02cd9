"""TRL's DPOTrainer is the oracle: its own processor, collator, forward passes and loss."""

import pytest
import torch
from datasets import Dataset
from PIL import Image
from trl import DPOConfig, DPOTrainer

from inference.inputs import FRONTAL_ALONE
from tests.training.trainer.folders import make_folder, trainer_for
from tests.training.trainer.gradients import first_batch, gradient
from training.methods import TrainingMethod


def test_dpo_has_trls_loss_and_gradients(tmp_path, tiny_backbone):
    trainer = trainer_for(make_folder(tmp_path / "run", tiny_backbone, TrainingMethod.DPO, kl=0, micro_batch=2))
    trainer.prepare()
    torch.manual_seed(1)
    for weights in trainer.stepper.parameters:
        weights.data += 0.05 * torch.randn_like(weights)
    terms, ours = gradient(trainer)

    processor = trainer.backbone.processor
    prompt = processor.apply_chat_template(
        trainer.backbone.prompting.messages(FRONTAL_ALONE), add_generation_prompt=True
    )
    rows = [
        {
            "images": [Image.open(pair.input.frontal.path).convert("RGB")],
            "prompt": prompt,
            "chosen": f" {pair.responses[not pair.labeled]}<end_of_utterance>",
            "rejected": f" {pair.responses[pair.labeled]}<end_of_utterance>",
        }
        for pair in first_batch(trainer).examples
    ]
    config = DPOConfig(
        tmp_path / "trl",
        beta=0.1,
        use_cpu=not torch.cuda.is_available(),
        bf16=False,
        activation_checkpointing=False,
        report_to=[],
    )
    reference = type(trainer.backbone.network).from_pretrained(tiny_backbone)
    oracle = DPOTrainer(
        trainer.model, reference, config, train_dataset=Dataset.from_list(rows), processing_class=processor
    )
    loss = oracle.compute_loss(oracle.model, oracle.data_collator(rows).to(trainer.backbone.device))
    theirs = torch.cat([each.flatten() for each in torch.autograd.grad(loss, trainer.stepper.parameters)])

    assert abs(loss.item() - 0.6931) > 0.01
    assert terms["loss"] == pytest.approx(loss.item(), abs=1e-5)
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-3)

"""One step in TRL, in this process or, run as a module under torchrun, in two."""

import sys
from pathlib import Path

import torch
from datasets import Dataset
from PIL import Image
from transformers import TrainerCallback
from trl import DPOConfig

from inference.inputs import FRONTAL_ALONE
from overread.trl import PUDPOTrainer
from tests.training.trainer.folders import SUBTYPE, trainer_for
from tests.training.trainer.gradients import first_batch
from training.trainer.folder import RunFolder

QUIET = {"use_cpu": True, "bf16": False, "activation_checkpointing": False, "report_to": [], "save_strategy": "no"}


def moved(folder):
    trainer = trainer_for(folder)
    for weights, values in zip(trainer.stepper.parameters, torch.load(folder.path / "learned.pt"), strict=True):
        weights.data.copy_(values)
    return trainer


def in_trl(folder, per_device, accumulation):
    """The loss and the gradient of the first step."""
    ours, seen = moved(folder), []
    processor = ours.backbone.processor
    prompt = processor.apply_chat_template(ours.backbone.prompting.messages(FRONTAL_ALONE), add_generation_prompt=True)
    rows = [
        {"images": [Image.open(pair.input.frontal.path).convert("RGB")], "prompt": prompt}
        | {
            side: f" {pair.responses[first]}<end_of_utterance>"
            for side, first in (("chosen", not pair.labeled), ("rejected", pair.labeled))
        }
        | {"labeled": pair.labeled, "subtype": SUBTYPE}
        for pair in first_batch(ours).examples
    ]

    class Gradient(TrainerCallback):
        def on_pre_optimizer_step(self, *_, **__):
            seen.append(torch.cat([weights.grad.flatten() for weights in ours.stepper.parameters]))

    sizes = {"per_device_train_batch_size": per_device, "gradient_accumulation_steps": accumulation, "max_steps": 1}
    config = DPOConfig(
        folder.path / "trl", beta=0.1, max_grad_norm=0, train_sampling_strategy="sequential", **sizes, **QUIET
    )
    reference, rate = (
        type(ours.backbone.network).from_pretrained(ours.backbone.folder),
        ours.recipe.hidden_rates[SUBTYPE][""],
    )
    data = {"train_dataset": Dataset.from_list(rows), "processing_class": processor, "callbacks": [Gradient()]}
    return PUDPOTrainer(ours.model, reference, config, hidden_rate=rate, **data).train().training_loss, seen[0]


if __name__ == "__main__":
    found = in_trl(folder := RunFolder(Path(sys.argv[1])), 2, 2)[1]
    if torch.distributed.get_rank() == 0:
        torch.save(found, folder.path / "gradient.pt")

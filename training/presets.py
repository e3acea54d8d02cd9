"""A run's settings, and the two presets: the PU-DPO paper's, and one that suits the machine."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any

from errors import UserError
from training.methods import TrainingMethod

PRESETS = {"machine": "This machine", "paper": "Paper"}


def setting(default: Any, meaning: str, least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"meaning": meaning, "least": least, "most": most})


@dataclass(frozen=True)
class Settings:
    """Each field is also a flag of `train` and a field of the admin's form."""

    steps: int = setting(200, "Optimizer steps. 0 counts in epochs.")
    epochs: int = setting(3, "Passes over the examples, where steps is 0.", 1)
    batch: int = setting(64, "Reports, pairs or images in a step, over all GPUs.", 2)
    micro_batch: int = setting(8, "How many go through the model at once. It never changes the loss.", 1)
    learning_rate: float = setting(1e-5, "AdamW's peak learning rate.")
    cosine: bool = setting(False, "Lower the learning rate to zero along a cosine.")
    warm_up: float = setting(0.0, "The share of the steps over which the learning rate rises.", 0, 1)
    gradient_norm: float = setting(1.0, "Gradients are clipped to this norm.", 1e-6)
    beta: float = setting(0.05, "DPO's β.", 1e-6)
    kl: float = setting(0.01, "The weight of the KL term.")
    rank: int = setting(16, "LoRA's rank. A trained starting model keeps its own.", 1)
    alpha: int = setting(32, "LoRA's α. A trained starting model keeps its own.", 1)
    all_linear: bool = setting(False, "Adapt all the language model's linear layers, not attention alone.")
    dropout: float = setting(0.0, "LoRA's dropout.", 0, 0.9)
    natural_weighting: bool = setting(False, "Reweight each batch of pairs to its subtype's prevalence.")
    natural_batches: bool = setting(False, "Draw labeled pairs at their share of all pairs, not half and half.")
    cleaned: bool = setting(False, "SFT: leave out placeholders, comparisons and notes of communication.")
    condensed: bool = setting(False, "SFT: short reports that open with the target findings, in fixed words.")
    emphasis: float = setting(1.0, "SFT: the weight of a condensed report's opening against its other words.", 1)
    whole_every: int = setting(
        1, "SFT: train one condensed report in this many whole, the rest to their first word.", 1
    )
    balanced: bool = setting(False, "SFT: half of each batch states a target finding.")
    studies: int = setting(0, "The most training studies to use. 0 takes all.")
    validations: int = setting(10, "How many times the validation loss is measured.")
    validation_batches: int = setting(16, "The batches that it is measured on.", 1)
    patience: int = setting(0, "Stop after this many validations without a new lowest loss. 0 never stops early.")
    choice_studies: int = setting(1000, "Validation studies drafted to choose a checkpoint by F1. 0 drafts none.")
    choose_by_errors: bool = setting(True, "That F1 weighs findings by urgency, and counts wrong sides and grades.")
    gradient_checkpointing: bool = setting(False, "Save memory by computing activations twice, from the start.")
    seed: int = setting(0, "For the adapter's start, the batches and the samples.", 0, 2**31)

    def __post_init__(self) -> None:
        for each in fields(self):
            value, least, most = getattr(self, each.name), each.metadata["least"], each.metadata["most"]
            if not (math.isfinite(value) and least <= value <= most):
                limits = f"at least {least:g}" if most == math.inf else f"between {least:g} and {most:g}"
                raise UserError(f"The setting {each.name.replace('_', ' ')} is {value}. It must be {limits}.")

    def steps_for(self, examples: int) -> int:
        return self.steps or math.ceil(self.epochs * examples / self.batch)


PAPER_SFT = Settings(steps=0, batch=32, cosine=True, warm_up=0.03, gradient_norm=0.3, dropout=0.05, patience=3)
PAPER_LLAVA_RAD_SFT = replace(
    PAPER_SFT, batch=16, micro_batch=4, gradient_norm=1.0, rank=64, alpha=128, all_linear=True
)
PAPER_PAIRS = Settings(studies=9000)
PAPER_GRPO = Settings(steps=300, batch=32, micro_batch=4, warm_up=50 / 300, studies=9000)
PAPER_SFT_LEARNING_RATES = (1e-4, 1e-5)

_CPU = Settings(cosine=True, warm_up=0.05, validations=2, validation_batches=2, choice_studies=0)
_CPU = replace(_CPU, studies=800)
CPU_SFT = replace(_CPU, steps=60, batch=8, micro_batch=8, learning_rate=2e-3, cleaned=True, balanced=True)
"""Enough to learn a dataset's style. What is on the image comes from guidance."""
CPU_PAIRS = replace(_CPU, steps=24, batch=8, micro_batch=4, learning_rate=5e-5, beta=0.5)
CPU_GRPO = replace(_CPU, steps=20, batch=4, micro_batch=4, learning_rate=5e-5)
FEW_STUDIES = 400
CPU_SFT_ON_FEW, CPU_PAIRS_ON_FEW = replace(CPU_SFT, steps=40), replace(CPU_PAIRS, steps=12)


def preset(
    name: str, method: TrainingMethod, *, gpu: bool, llava_rad: bool, studies: int
) -> tuple[Settings, tuple[float, ...]]:
    """The settings, and the learning rates to try."""
    if name == "machine" and not gpu:
        sft, pairs = (CPU_SFT_ON_FEW, CPU_PAIRS_ON_FEW) if studies < FEW_STUDIES else (CPU_SFT, CPU_PAIRS)
        settings = {TrainingMethod.SFT: sft, TrainingMethod.GRPO: CPU_GRPO}.get(method, pairs)
    elif method is not TrainingMethod.SFT:
        settings = PAPER_GRPO if method is TrainingMethod.GRPO else PAPER_PAIRS
        settings = replace(settings, choose_by_errors=name != "paper")
    else:
        settings = PAPER_LLAVA_RAD_SFT if llava_rad else PAPER_SFT
        if name == "paper":
            return replace(settings, choose_by_errors=False), PAPER_SFT_LEARNING_RATES
        settings = replace(settings, cleaned=True, learning_rate=PAPER_SFT_LEARNING_RATES[0])
    return settings, (settings.learning_rate,)

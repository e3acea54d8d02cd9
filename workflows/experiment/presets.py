"""How large an experiment is and how it trains, which is the same for every method."""

from dataclasses import dataclass, replace

from training.presets import CPU_PAIRS, CPU_SFT, PAPER_PAIRS, PAPER_SFT, PAPER_SFT_LEARNING_RATES, Settings


@dataclass(frozen=True)
class Preset:
    studies: int
    test_studies: int
    short_reports: bool
    sft_steps: int
    sft: Settings
    pairs: Settings


PAPER = Preset(
    studies=9000,
    test_studies=5000,
    short_reports=False,
    sft_steps=0,
    sft=replace(PAPER_SFT, learning_rate=PAPER_SFT_LEARNING_RATES[0], balanced=True),
    pairs=PAPER_PAIRS,
)
"""It starts from a backbone that writes reports already."""

CPU = Preset(
    studies=600,
    test_studies=600,
    short_reports=True,
    sft_steps=70,
    sft=replace(CPU_SFT, batch=16, micro_batch=16, condensed=True, emphasis=4, whole_every=4),
    pairs=replace(CPU_PAIRS, steps=30, batch=16, micro_batch=16, learning_rate=1e-4, beta=0.25),
)

"""The studies of an experiment: who trains, who is tested, and whose report loses the finding."""

import hashlib
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workflows.experiment.design import MOSTLY_MILD, Arm

MILD_ODDS = 20
"""How much likelier a mild case is to lose its mention than another, where removal favours them."""


@dataclass(frozen=True)
class CohortMember:
    path: Path
    digest: str
    patient: str
    positive: bool | None
    """By the clean labels or the reference. None where the reference has not read it."""
    stated: bool
    mentioned: bool = True
    mild: bool = False
    weight: float = 1.0
    study_id: int | None = None
    """None for a phantom that the experiment drew."""


@dataclass(frozen=True)
class Cohort:
    training: list[CohortMember]
    test: list[CohortMember]


def balanced(members: Sequence[CohortMember], most: int) -> list[CohortMember]:
    """As many positives as negatives, each the first of their kind."""
    positives, negatives = ([each for each in members if each.positive is truth] for truth in (True, False))
    return [each for pair in zip(positives[: most // 2], negatives, strict=False) for each in pair]


def folds_of(members: Sequence[CohortMember], count: int) -> list[Cohort]:
    """By patient. Each study with a truth is tested once."""
    patients = sorted({each.patient for each in members}, key=lambda name: hashlib.sha256(name.encode()).digest())
    fold_of = {patient: index % count for index, patient in enumerate(patients)}
    return [
        Cohort(
            [each for each in members if fold_of[each.patient] != fold],
            [each for each in members if fold_of[each.patient] == fold and each.positive is not None],
        )
        for fold in range(count)
    ]


def with_omissions(members: Sequence[CohortMember], arm: Arm, seed: int) -> list[CohortMember]:
    """What a lower rate removes, a higher one removes too."""
    if arm.rate is None:
        return list(members)
    rng, favoured = random.Random(f"omissions {seed}"), arm.removal == MOSTLY_MILD
    # A race of exponential clocks is weighted sampling without replacement.
    clocks = {
        index: rng.expovariate(MILD_ODDS if favoured and each.mild else 1)
        for index, each in enumerate(members)
        if each.positive
    }
    removed = set(sorted(clocks, key=clocks.__getitem__)[: min(round(arm.rate * len(clocks)), len(clocks) - 1)])
    return [
        replace(each, stated=False, mentioned=False) if index in removed else each for index, each in enumerate(members)
    ]


def hidden_rate(members: Sequence[CohortMember], prior: float | None = None) -> float:
    """P(positive | not stated), which at a removal rate c is c/(1 + c); or the rate at which α equals the prior."""
    if prior is not None:
        labeled = sum(each.stated for each in members) / len(members)
        return max(0, (prior - labeled) / (1 - labeled))
    read = [each for each in members if not each.stated and each.positive is not None]
    total = sum(each.weight for each in read)
    return sum(each.weight for each in read if each.positive) / total if total else math.nan

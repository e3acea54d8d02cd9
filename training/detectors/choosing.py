"""Which studies a radiologist's reading would teach a detector most."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from evaluation.votes import Mask

# What no report ever states, the detector never learns, so they never disagree about it. Chance alone finds it.
RANDOM_EVERY = 5


def most_instructive(scores: NDArray[np.float64], stated: Mask, rng: np.random.Generator) -> NDArray[np.intp]:
    """The rows, from the one where the detector and the report disagree most, over all findings and either way.

    Both arrays are by study and finding. The scores are logits, and none has seen its own study.
    """
    ranks = np.argsort(np.argsort(-np.abs(expit(scores) - stated).sum(axis=1), kind="stable"))
    drawn = (rng.permutation(len(scores)) + 1) * (RANDOM_EVERY - 1) - 0.5
    return np.argsort(np.minimum(ranks, drawn), kind="stable")

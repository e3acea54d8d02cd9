"""Several readers, each reading every case under two conditions: Obuchowski and Rockette's analysis of their AUCs."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from errors import UserError
from evaluation.estimates import Estimate
from evaluation.votes import Mask

FEWEST = 2
"""Readers, cases with the finding, and cases without it."""
# What a study that is yet to be run is supposed to be like. They are Van Dyke's.
READER_BY_CONDITION_VARIANCE = 0.0002
SAME_READER, SAME_CONDITION, NEITHER = 0.43, 0.43, 0.30
"""The correlations between the errors of two AUCs."""


@dataclass(frozen=True)
class CrossedAnalysis:
    aucs: NDArray[np.float64]
    """By condition and reader."""
    means: list[Estimate]
    difference: Estimate
    """The first condition less the second."""
    f: float
    degrees_of_freedom: float
    p: float


def analyse(ratings: NDArray[np.float64], truth: Mask) -> CrossedAnalysis:
    """`ratings` are by condition, reader and case. Covariances are the jackknife's; degrees of freedom are Hillis's."""
    _, readers, cases = ratings.shape
    if min(readers, truth.sum(), (~truth).sum()) < FEWEST:
        raise UserError(
            f"The analysis needs {FEWEST} readers, {FEWEST} cases with the finding and {FEWEST} without it."
        )
    aucs, left_out = _jackknifed(ratings, truth)

    def mean_of(values: NDArray[np.float64], jackknife: NDArray[np.float64]) -> tuple[Estimate, float, float]:
        """Over readers, with its variance and degrees of freedom. Both hold for a difference of two AUCs too."""
        covariances = np.cov(jackknife, bias=True) * (cases - 1)
        shared = max(0, (covariances.sum() - covariances.trace()) / (readers * (readers - 1)))
        between = values.var(ddof=1)
        variance = between / readers + shared
        freedom = (readers - 1) * (readers * variance / between) ** 2 if between > 1e-15 else math.inf
        margin, mean = stats.t.ppf(0.975, freedom) * math.sqrt(variance), float(values.mean())
        return Estimate(mean, float(mean - margin), float(mean + margin)), float(variance), float(freedom)

    difference, variance, freedom = mean_of(aucs[0] - aucs[1], left_out[0] - left_out[1])
    f = (difference.value or 0) ** 2 / variance if variance > 1e-15 else 0.0
    means = [mean_of(*each)[0] for each in zip(aucs, left_out, strict=True)]
    means = [replace(each, low=max(each.low or 0, 0), high=min(each.high or 0, 1)) for each in means]
    return CrossedAnalysis(aucs, means, difference, f, freedom, float(2 * stats.t.sf(math.sqrt(f), freedom)))


def _jackknifed(ratings: NDArray[np.float64], truth: Mask) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The empirical AUCs, and the same with each case left out."""
    positives, negatives, ranks = int(truth.sum()), int((~truth).sum()), stats.rankdata(ratings, axis=-1)
    beaten = ranks[..., truth] - stats.rankdata(ratings[..., truth], axis=-1)
    beaten_by = positives - (ranks[..., ~truth] - stats.rankdata(ratings[..., ~truth], axis=-1))
    wins = beaten.sum(axis=-1, keepdims=True)
    left_out = ((wins - beaten) / ((positives - 1) * negatives), (wins - beaten_by) / (positives * (negatives - 1)))
    return wins[..., 0] / (positives * negatives), np.concatenate(left_out, axis=-1)


def power(readers: int, positives: int, negatives: int, auc: float, gain: float) -> float:
    """The chance of showing that gain at the 5% level. An AUC's variance is Obuchowski's binormal approximation."""
    if min(readers, positives, negatives) < FEWEST:
        return 0.0
    a_squared = 2 * stats.norm.ppf(auc) ** 2
    error = 0.0099 * math.exp(-a_squared / 2) * ((5 * a_squared + 8) / positives + (a_squared + 8) / negatives)
    own, shared = READER_BY_CONDITION_VARIANCE + error * (1 - SAME_READER), error * (SAME_CONDITION - NEITHER)
    expected = own + (readers - 1) * shared
    freedom = (readers - 1) * (expected / (own - shared)) ** 2
    return float(stats.ncf.sf(stats.f.ppf(0.95, 1, freedom), 1, freedom, readers * gain**2 / (2 * expected)))

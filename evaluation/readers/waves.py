"""Measuring a hidden rate in waves, within bands of a score. One more stratum has the reports that state it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from scipy.stats import rankdata

from evaluation.estimates import Estimate
from evaluation.votes import Mask

BANDS = 5
STATED = BANDS
FLOOR = 1
"""Cases of each stratum in every wave, so that each wave stands for the whole dataset by itself."""

Counts = NDArray[np.int64]


def strata_of(scores: NDArray[np.float64], stated: Mask) -> Counts:
    strata = np.full(len(scores), STATED)
    strata[~stated] = (rankdata(scores[~stated], "ordinal") - 1) * BANDS // max(1, (~stated).sum())
    return strata


@dataclass(frozen=True)
class Waves:
    population: Counts
    """By stratum."""
    read: Counts
    positive: Counts
    """Both by wave and stratum."""

    def next_wave(self, size: int, left: Counts) -> Counts:
        """The first is even. Later ones follow each band's size times its standard deviation (Neyman)."""
        wanted = np.append(self.population[:BANDS] * np.sqrt(self._variances()), 0)
        counts = np.minimum(FLOOR, left)
        while counts.sum() < size and (counts < left)[:BANDS].any():
            counts[np.where(counts < left, wanted**2 / (counts * (counts + 1)).clip(min=1), -1).argmax()] += 1
        return counts

    def weights(self) -> NDArray[np.float64]:
        """Of a case, by wave and stratum.

        A wave is a random sample of what the earlier ones left, and takes their cases as known (Des Raj). The waves'
        estimates count by their sizes, which were fixed beforehand. So the choice of later cases biases nothing.
        """
        shares = self._shares()
        later = shares[::-1].cumsum(axis=0)[::-1] - shares
        return shares * self._unread() / self.read.clip(min=1) + later

    def hidden_rate(self) -> Estimate:
        """With Wilson's interval, at the size of the simple random sample that would be as exact."""
        population, read, unread = self.population[:BANDS], self.read[:, :BANDS], self._unread()[:, :BANDS]
        if not population.any() or ((read.sum(axis=0) == 0) & (population > 0)).any():
            return Estimate.undefined("a band of score has no reading yet")
        rate = float((self.weights() * self.positive)[:, :BANDS].sum() / population.sum())
        spread = self._shares()[:, :BANDS] ** 2 * unread * (unread - read) / read.clip(min=1)
        variance = (spread * self._variances()).sum() / population.sum() ** 2
        smoothed = np.average(self._rates(), weights=population)
        return wilson_at(rate, smoothed * (1 - smoothed) / variance if variance else math.inf)

    def _unread(self) -> Counts:
        """Before each wave."""
        return self.population - (self.read.cumsum(axis=0) - self.read)

    def _shares(self) -> NDArray[np.float64]:
        """Of each wave in a stratum's estimate. One that found the stratum used up knows it exactly."""
        counting = (self.read > 0) | (self._unread() == 0)
        sizes = self.read.sum(axis=1, keepdims=True) * counting
        return np.asarray(sizes / sizes.sum(axis=0).clip(min=1))

    def _rates(self) -> NDArray[np.float64]:
        """By band, along a logistic curve: a few readings without a positive do not show that a band has none."""
        trials = self.read.sum(axis=0)[:BANDS] + 2 / BANDS
        positives = self.positive.sum(axis=0)[:BANDS] + 1 / BANDS
        design, coefficients = np.column_stack([np.ones(BANDS), np.arange(BANDS) - 2]), np.zeros(2)
        for _ in range(12):
            rates = expit(design @ coefficients)
            information = design.T * trials * rates * (1 - rates) @ design
            coefficients += np.linalg.solve(information, design.T @ (positives - trials * rates))
        return np.asarray(expit(design @ coefficients))

    def _variances(self) -> NDArray[np.float64]:
        return (rates := self._rates()) * (1 - rates)


def wilson_at(rate: float, size: float) -> Estimate:
    """For a size that need not be whole."""
    z = 1.959964
    centre, margin = rate + z**2 / (2 * size), z * math.sqrt(rate * (1 - rate) / size + (z / (2 * size)) ** 2)
    low, high = ((centre + sign * margin) / (1 + z**2 / size) for sign in (-1, 1))
    return Estimate(rate, max(0.0, low), min(1.0, high))


def replay_waves(scores: NDArray[np.float64], stated: Mask, truth: Mask, sizes: Sequence[int], seed: int) -> Estimate:
    """The hidden rate that a study in waves of these sizes would have found."""
    strata, rng = strata_of(scores, stated), np.random.default_rng(seed)
    pools = [rng.permutation(truth[strata == stratum]) for stratum in range(BANDS + 1)]
    nothing = np.zeros((0, BANDS + 1), dtype=np.int64)
    waves = Waves(np.array(list(map(len, pools))), nothing, nothing)
    for size in sizes:
        done = waves.read.sum(axis=0)
        counts = waves.next_wave(size, waves.population - done)
        found = [pool[start : start + count].sum() for pool, start, count in zip(pools, done, counts, strict=True)]
        waves = Waves(waves.population, np.vstack([waves.read, counts]), np.vstack([waves.positive, found]))
    return waves.hidden_rate()

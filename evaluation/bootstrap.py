"""The bootstrap over patients, as matrix products.

A statistic is an array with one value per row of `Resamples.counts`: first its value on the sample itself, then on
each resample, NaN where it is undefined. Arithmetic on statistics gives statistics, so F1 is a ratio of totals and a
paired difference is a subtraction:

    resamples = Resamples(patient_of_each_study)
    found, positive = resamples.totals(np.column_stack([stated & truth, truth])).T
    sensitivity = interval(ratio(found, positive), "no positives")
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, stats

from evaluation.estimates import Estimate, wilson_interval

RESAMPLES = 1000
BLOCK_CELLS = 4_000_000  # Counts become floats a block at a time, which bounds memory.

Statistic = NDArray[np.float64]


class Resamples:
    """Seeded resamples of a list of studies. A patient's studies are drawn together."""

    def __init__(
        self,
        patients: ArrayLike,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        count: int = RESAMPLES,
        seed: int = 0,
    ) -> None:
        """Each array has one entry per study. With `strata`, a patient is drawn within their first study's stratum."""
        _, first_study, self.patient_of = np.unique(np.asarray(patients), return_index=True, return_inverse=True)
        self.weights = np.ones(len(self.patient_of)) if weights is None else np.asarray(weights, dtype=float)
        stratum_of = np.zeros(len(first_study)) if strata is None else np.asarray(strata)[first_study]
        # How often each patient is drawn. The chance of more than 255 times is below 1e-500.
        self.counts = np.ones((1 + count, len(first_study)), dtype=np.uint8)
        random = np.random.default_rng(seed)
        for stratum in np.unique(stratum_of):
            members = np.flatnonzero(stratum_of == stratum)
            size = len(members)
            columns = slice(None) if size == len(first_study) else members
            for resample in self.counts[1:]:
                resample[columns] = np.bincount(random.integers(size, size=size), minlength=size)

    def study_weights(self, row: int) -> NDArray[np.float64]:
        """Each study's weight in one resample, for statistics that are no function of totals."""
        return self.counts[row, self.patient_of] * self.weights

    def totals(self, values: ArrayLike) -> Statistic:
        """The weighted sum over studies, the first axis of `values`. The first axis of the result is the resample."""
        values = np.asarray(values)
        columns = values.reshape(len(values), int(np.prod(values.shape[1:])))
        by_patient = self._gather(np.arange(len(values)), np.arange(len(values)), len(values)).T @ columns
        totals = np.concatenate([block @ by_patient for block in self._blocks()])
        return totals.reshape(len(self.counts), *values.shape[1:])

    def mean(self, values: ArrayLike) -> Statistic:
        """The weighted mean of one value per study, leaving out NaN."""
        values = np.asarray(values, dtype=float)
        total, size = self.totals(np.column_stack([np.nan_to_num(values), ~np.isnan(values)])).T
        return ratio(total, size)

    def trials(self, counts: ArrayLike) -> int:
        """How many independent trials the studies' counts are worth: Kish's effective size over patients."""
        by_patient = np.bincount(self.patient_of, self.weights * np.asarray(counts), self.counts.shape[1])
        return round(by_patient.sum() ** 2 / (by_patient**2).sum()) if by_patient.any() else 0

    def auc(self, truth: ArrayLike, scores: ArrayLike, included: ArrayLike | None = None) -> Statistic:
        """ROC-AUC, a tie counting half, over the `included` studies whose score is not NaN."""
        parts = []
        for positive, negative in self._ranked(truth, scores, included):
            beaten = negative.cumsum(axis=0)[1::2] - negative[1::2] / 2
            parts.append(ratio((positive * beaten).sum(axis=0), positive.sum(axis=0) * negative.sum(axis=0)))
        return np.concatenate(parts)

    def sensitivity(
        self, specificity: float, truth: ArrayLike, scores: ArrayLike, included: ArrayLike | None = None
    ) -> Statistic:
        """The height of the ROC curve at that specificity. Each resample sets its own threshold; ties are shared."""
        parts = []
        for positive, negative in self._ranked(truth, scores, included):
            negatives, tied = negative.sum(axis=0), negative[1::2]
            spare = (negative.cumsum(axis=0)[1::2] - specificity * negatives).round(9)  # False alarms still allowed.
            passed = np.where(tied > 0, ratio(spare, tied).clip(0, 1), spare >= 0)
            parts.append(ratio((positive * passed).sum(axis=0), positive.sum(axis=0) * (negatives > 0)))
        return np.concatenate(parts)

    def _ranked(
        self, truth: ArrayLike, scores: ArrayLike, included: ArrayLike | None
    ) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """For each block of resamples, the weight of the positives on each level, and of the negatives in each slot."""
        truth, scores = np.asarray(truth, dtype=bool), np.asarray(scores, dtype=float)
        scored = ~np.isnan(scores) & (True if included is None else np.asarray(included, dtype=bool))
        positives, negatives = np.flatnonzero(scored & truth), np.flatnonzero(scored & ~truth)
        # Scores are sorted once. A negative then falls in a gap between the positives' levels (even) or on one (odd).
        levels, level_of = np.unique(scores[positives], return_inverse=True)
        slot_of = levels.searchsorted(scores[negatives], "left") + levels.searchsorted(scores[negatives], "right")
        on_level = self._gather(positives, level_of, len(levels))
        in_slot = self._gather(negatives, slot_of, 2 * len(levels) + 1)
        for block in (counts.astype(float) for counts in self._columns):
            yield on_level @ block, in_slot @ block

    def _gather(self, studies: NDArray[np.intp], bins: NDArray[np.intp], size: int) -> sparse.csr_array:
        """Bins by patients: the weight that drawing a patient once adds to each bin."""
        cells = (bins, self.patient_of[studies])
        return sparse.csr_array((self.weights[studies], cells), shape=(size, self.counts.shape[1]))

    def _blocks(self) -> Iterator[NDArray[np.float64]]:
        rows = max(1, BLOCK_CELLS // max(1, self.counts.shape[1]))
        return (self.counts[start : start + rows].astype(float) for start in range(0, len(self.counts), rows))

    @cached_property
    def _columns(self) -> list[NDArray[np.uint8]]:
        """Patients by resamples, in blocks that fit the processor's cache. Transposed once, for all AUCs."""
        rows = max(8, BLOCK_CELLS // 16 // max(1, self.counts.shape[1]))
        return [self.counts[start : start + rows].T.copy() for start in range(0, len(self.counts), rows)]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Statistic:
    """NaN, not zero or infinity, where there is nothing to divide by."""
    denominator = np.asarray(denominator, dtype=float)
    return np.asarray(numerator, dtype=float) / np.where(denominator == 0, np.nan, denominator)


def interval(statistic: Statistic, if_undefined: str = "nothing to count", trials: int = 0) -> Estimate:
    """The sample's value with the 95% percentile interval of the resamples on which it is defined.

    At a rate of 0 or 1 all resamples agree, however few its `trials`. It then gets Wilson's interval.
    """
    value, resampled = statistic[0], statistic[1:][~np.isnan(statistic[1:])]
    if np.isnan(value):
        return Estimate.undefined(if_undefined)
    if trials and is_at_a_bound(statistic):
        return wilson_interval(trials * round(value), trials)
    if not len(resampled):
        return Estimate(float(value))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def is_at_a_bound(statistic: Statistic) -> bool:
    defined = statistic[~np.isnan(statistic)]
    return len(defined) > 0 and any(np.allclose(defined, bound) for bound in (0, 1))


def crossed_mean(values: ArrayLike, patients: ArrayLike, readers: ArrayLike) -> Statistic:
    """The mean of one value per reading. Patients and readers are each drawn anew, so it holds for others of both."""
    values = np.asarray(values, dtype=float)
    cases, panel = Resamples(patients), Resamples(readers, seed=1)
    weights = (cases.study_weights(row) * panel.study_weights(row) for row in range(len(cases.counts)))
    return np.array([ratio(each @ values, each.sum()) for each in weights])


def paired_difference(first: Statistic, second: Statistic, if_undefined: str = "nothing to compare") -> Estimate:
    """`first` minus `second`, which must come from the same resamples."""
    return interval(first - second, if_undefined)


def excludes_zero(difference: Estimate) -> bool:
    return difference.low is not None and difference.high is not None and (difference.low > 0 or difference.high < 0)


def over_seeds(statistics: Sequence[Statistic], least: float = 0, most: float = 1) -> Estimate:
    """The mean over seeds. Each resample of patients is moved by a draw of that mean's own error, by Student's t.

    Resampling so few seeds instead would give intervals that are far too narrow.
    """
    table = np.array(statistics)
    mean, seeds = table.mean(axis=0), len(table)
    if seeds > 1:
        quantiles = np.random.default_rng(0).permutation((np.arange(len(mean) - 1) + 0.5) / (len(mean) - 1))
        mean[1:] += stats.t.ppf(quantiles, seeds - 1) * table[:, 0].std(ddof=1) / np.sqrt(seeds)
    return interval(np.clip(mean, least, most), "no such test study")

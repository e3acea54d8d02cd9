"""The chance that a report omits a finding, and how well a ranking by it finds true omissions.

Tables are studies by findings. `present` is the radiologists' word and `stated` the report's:

    chances = out_of_fold_chances(preferences, present, stated, folds, patients)
    top_against_random(chances, (present & ~stated).any(axis=1), patients).top
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evaluation.bootstrap import Resamples, interval, paired_difference, ratio
from evaluation.calibration.platt import Mask, Values, fit_calibration
from evaluation.estimates import Estimate


@dataclass(frozen=True)
class Yield:
    top: Estimate
    """The share of the reports at the top that truly omit a finding."""
    random: Estimate
    """The same share to expect of as many reports drawn at random."""
    difference: Estimate
    found: Estimate
    """The share of all omitting reports that are at the top."""


def omission_rate(present: Mask, stated: Mask, weights: Values | None = None) -> float:
    """Omitted over positive, with half a study added to either side: a small sample must not rule omissions out."""
    weights = np.ones(len(present)) if weights is None else weights / weights.mean()
    return float((weights[present & ~stated].sum() + 0.5) / (weights[present].sum() + 1))


def given_silence(probability: ArrayLike, rate: float) -> Values:
    """P(present | image, not stated) by Bayes' rule, where reports omit a share `rate` of positives at random."""
    probability = np.asarray(probability, dtype=float)
    return rate * probability / (rate * probability + 1 - probability)


def any_of(chances: Values) -> Values:
    """The chance of at least one omission in each row, taking findings as independent."""
    return np.asarray(1 - np.prod(1 - chances, axis=1))


def out_of_fold_chances(
    preferences: Values, present: Mask, stated: Mask, folds: NDArray[np.int64], patients: NDArray[np.int64]
) -> Values:
    """Each report's chance of an omission, calibrated on the other folds' labels alone.

    A study's preferences come from the model that its fold was held out of. Those models differ in offset and scale,
    so preferences are standardised within each fold, which takes no labels. A finding without skill counts for nothing.
    """
    _check_folds(folds, patients)
    standard, chances = np.empty(preferences.shape), np.zeros(preferences.shape)
    for fold in np.unique(folds):
        own = preferences[folds == fold]
        standard[folds == fold] = (own - own.mean(axis=0)) / np.where(own.std(axis=0) > 0, own.std(axis=0), 1)
    for fold in np.unique(folds):
        held, rest = folds == fold, folds != fold
        for column in range(preferences.shape[1]):
            fit = fit_calibration(standard[rest, column], present[rest, column], patients[rest])
            if not fit.doubt:
                rate = omission_rate(present[rest, column], stated[rest, column])
                chances[held, column] = given_silence(fit.probability(standard[held, column]), rate)
    return any_of(chances * ~stated)


def chances_without_image(present: Mask, stated: Mask, folds: NDArray[np.int64]) -> Values:
    """The baseline that needs no model: a report that states fewer findings has more to omit."""
    chances = np.zeros(present.shape)
    for fold in np.unique(folds):
        unstated = ~stated[folds != fold]
        chances[folds == fold] = (present[folds != fold] & unstated).sum(axis=0) / np.maximum(1, unstated.sum(axis=0))
    return any_of(chances * ~stated)


def top_against_random(chances: Values, omits: Mask, patients: NDArray[np.int64], share: float = 0.1) -> Yield:
    """The top is cut anew in each resample of patients. Reports that tie at the cut share the places that are left."""
    resamples = Resamples(patients)
    _, rank = np.unique(-chances, return_inverse=True)
    caught = np.empty(len(resamples.counts))
    for row in range(len(caught)):
        weights = resamples.study_weights(row)
        reports, omitting = (np.append(0, np.bincount(rank, each).cumsum()) for each in (weights, weights * omits))
        caught[row] = np.interp(share * reports[-1], reports, omitting)
    reports, omitting = resamples.totals(np.column_stack([np.ones(len(omits)), omits])).T
    top, random = ratio(caught, share * reports), ratio(omitting, reports)
    found = interval(ratio(caught, omitting), "no report omits a finding")
    return Yield(interval(top), interval(random), paired_difference(top, random), found)


def _check_folds(folds: NDArray[np.int64], patients: NDArray[np.int64]) -> None:
    if len(np.unique(folds)) < 2:
        raise ValueError("Out of fold takes at least two folds.")
    if len(set(zip(patients.tolist(), folds.tolist(), strict=True))) > len(np.unique(patients)):
        raise ValueError("A patient lies in two folds, so their labels would calibrate their own chance.")

"""ROC and reliability curves of calibrated probabilities, and the test of a side's or a grade's skill."""

from typing import Any

import numpy as np

from evaluation.bootstrap import Resamples, interval, ratio
from evaluation.calibration.platt import FEWEST_PATIENTS, Mask, Values

SPECIFICITIES = np.arange(201) / 200
MOST_BINS, STUDIES_PER_BIN = 10, 40


def roc_points(probabilities: Values, present: Mask, resamples: Resamples) -> list[dict[str, Any]]:
    """One for each half per cent of specificity, as `operating_points.Point` reads them.

    A threshold lies halfway from a negative to the next study above it, so that rounding moves neither.
    """
    weights, levels = resamples.weights[~present], np.append(np.unique(probabilities), 1.0)
    highest = np.unique(np.quantile(probabilities[~present], SPECIFICITIES, weights=weights, method="inverted_cdf"))
    thresholds = (highest + levels[np.minimum(levels.searchsorted(highest, "right"), len(levels) - 1)]) / 2
    right = (probabilities[:, None] > thresholds) == present[:, None]
    rates = {
        name: ratio(resamples.totals(right & group[:, None]), resamples.totals(group[:, None]))
        for name, group in (("sensitivity", present), ("specificity", ~present))
    }
    trials, points = {"sensitivity": resamples.trials(present), "specificity": resamples.trials(~present)}, []
    for index, threshold in enumerate(thresholds.tolist()):
        estimates = {name: interval(rate[:, index], trials=trials[name]) for name, rate in rates.items()}
        intervals = {name: [each.low, each.high] for name, each in estimates.items()}
        points.append(
            {name: each.value for name, each in estimates.items()} | {"threshold": threshold, "intervals": intervals}
        )
    return points


def reliability_bins(probabilities: Values, present: Mask, resamples: Resamples) -> list[dict[str, Any]]:
    """Equally many studies in each, by rising probability."""
    count = int(np.clip(len(present) // STUDIES_PER_BIN, 2, MOST_BINS))
    bins = []
    for members in np.array_split(probabilities.argsort(), count):
        inside = np.isin(np.arange(len(present)), members)
        expected, observed = (resamples.mean(np.where(inside, each, np.nan)) for each in (probabilities, present))
        share = interval(observed, trials=resamples.trials(inside))
        bins.append({"expected": float(expected[0]), "observed": share.as_json()})
    return bins


def qualifier_skill(guessed: np.ndarray, stated: np.ndarray, patients: np.ndarray) -> dict[str, Any]:
    """Where both name one. There is skill if the guess beats always naming the commonest, by the 95% interval."""
    both = (guessed != "") & (stated != "")
    evidence = {"skilled": False, "stated": int((stated != "").sum()), "guessed": int(both.sum())}
    if len(np.unique(patients[both])) < FEWEST_PATIENTS:
        return evidence
    values, counts = np.unique(stated[both], return_counts=True)
    resamples = Resamples(patients[both])
    right, by_rote = (resamples.mean(stated[both] == each) for each in (guessed[both], values[counts.argmax()]))
    skilled = (interval(right - by_rote).low or 0) > 0
    return evidence | {
        "skilled": skilled,
        "right": interval(right, trials=int(both.sum())).as_json(),
        "commonest": float(by_rote[0]),
    }

"""From a preference to a probability, with a threshold and a test of skill. Arrays have one entry per study."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from evaluation.bootstrap import Resamples, interval, ratio
from evaluation.estimates import Estimate

FEWEST_PATIENTS = 10
"""With and without the finding. Below it a bootstrap's interval is too narrow to be evidence."""

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Fit:
    auc: Estimate
    sensitivity: Estimate
    """At the threshold."""
    doubt: str = ""
    """Why there is no evidence of skill, if there is none."""
    slope: float = 0.0
    intercept: float = 0.0
    threshold: float = 1.0

    def probability(self, preferences: ArrayLike) -> Values:
        return np.asarray(expit(self.slope * np.asarray(preferences) + self.intercept))


def has_enough(present: Mask, patients: NDArray[np.int64]) -> bool:
    return min(len(np.unique(patients[present])), len(np.unique(patients[~present]))) >= FEWEST_PATIENTS


def fit_calibration(
    preferences: Values,
    present: Mask,
    patients: NDArray[np.int64],
    specificity: float = 0.9,
    weights: Values | None = None,
) -> Fit:
    """Platt scaling. There is skill where the AUC's 95% interval, over patients, lies above 0.5."""
    if not has_enough(present, patients):
        doubt = f"fewer than {FEWEST_PATIENTS} patients with the finding, or without it"
        return Fit(Estimate.undefined(doubt), Estimate.undefined(doubt), doubt)
    weights = np.ones(len(present)) if weights is None else weights / weights.mean()
    resamples = Resamples(patients, weights)
    auc = interval(resamples.auc(present, preferences), trials=min(map(resamples.trials, (present, ~present))))
    slope, intercept = _logistic(preferences, present, weights)
    if (auc.low or 0) <= 0.5 or slope <= 0:
        return Fit(auc, Estimate.undefined("no threshold is set"), "its AUC is not shown to be above 0.5")
    cut = _cut(preferences[~present], weights[~present], specificity, preferences)
    found, positive = resamples.totals(np.column_stack([present & (preferences > cut), present])).T
    sensitivity = interval(ratio(found, positive), trials=resamples.trials(present))
    return Fit(auc, sensitivity, "", slope, intercept, float(expit(slope * cut + intercept)))


def _logistic(preferences: Values, present: Mask, weights: Values) -> tuple[float, float]:
    """Fitted on standardised preferences, so that the ridge which keeps the slope finite ignores their scale."""
    mean, spread = preferences.mean(), preferences.std() or 1.0
    regression = LogisticRegression(C=10).fit(((preferences - mean) / spread)[:, None], present, weights)
    slope = regression.coef_[0, 0] / spread
    return float(slope), float(regression.intercept_[0] - slope * mean)


def _cut(negatives: Values, weights: Values, specificity: float, preferences: Values) -> float:
    """Halfway from the highest negative that must not pass to the next study, so that rounding moves neither."""
    highest = np.quantile(negatives, specificity, weights=weights, method="inverted_cdf")
    above = preferences[preferences > highest]
    return float((highest + above.min()) / 2 if len(above) else highest + preferences.std())

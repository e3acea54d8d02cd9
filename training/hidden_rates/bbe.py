"""Best-bin estimation: the share of hidden positives among the unlabeled, from images and report labels alone."""

import math
from dataclasses import dataclass

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from evaluation.bootstrap import Resamples, interval
from evaluation.estimates import Estimate

FOLDS = 3
DELTA = 0.1
GAMMA = 0.01

FEWEST_PATIENTS = 20
LOWEST_AUC = 0.8
"""A classifier that sees the finding perfectly scores 1 − π/2. Below this, π is over 0.4 or the classifier is blind,
and nothing in the data tells which."""
WIDEST_INTERVAL = 0.25


@dataclass(frozen=True)
class BestBin:
    rate: Estimate
    auc: Estimate
    doubt: str = ""
    """Why the data do not support the rate. Empty where they do."""


def estimate_hidden_rate(embeddings: NDArray, labeled: NDArray[np.bool_], patients: NDArray, seed: int = 0) -> BestBin:
    """The intervals resample patients and choose the bin again, but do not fit the classifier again."""
    if too_few := _too_few(labeled, patients):
        return too_few
    return hidden_rate_by_scores(cross_fitted_scores(embeddings, labeled, patients, seed), labeled, patients, seed)


def hidden_rate_by_scores(scores: NDArray, labeled: NDArray[np.bool_], patients: NDArray, seed: int = 0) -> BestBin:
    """Each score must come from a classifier that never saw that patient's labels."""
    if too_few := _too_few(labeled, patients):
        return too_few
    resamples = Resamples(patients, seed=seed)
    rate, auc = interval(_resampled_rates(scores, labeled, resamples)), interval(resamples.auc(labeled, scores))
    return BestBin(rate, auc, _doubt(rate, auc))


def cross_fitted_scores(embeddings: NDArray, labeled: NDArray[np.bool_], patients: NDArray, seed: int) -> NDArray:
    """Each study's score from a classifier that never saw its patient."""
    scores = np.empty(len(labeled))
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    for fitted, held_out in folds.split(embeddings, labeled, patients):
        classifier = LGBMClassifier(
            n_estimators=200,
            learning_rate=0.05,
            num_leaves=int(np.clip(labeled[fitted].sum() // 25, 4, 31)),  # Few positives bear only small trees.
            colsample_bytree=0.3,
            reg_lambda=5,
            max_bin=63,
            random_state=seed,
            deterministic=True,
            force_col_wise=True,
            n_jobs=1 if embeddings.size < 10**7 else 0,  # On little data threads mostly wait for each other.
            verbose=-1,
        ).fit(embeddings[fitted], labeled[fitted])
        scores[held_out] = classifier.booster_.predict(embeddings[held_out])
    return scores


def best_bin(labeled_counts: NDArray, unlabeled_counts: NDArray) -> float:
    """q_U/q_P at the threshold where its upper confidence bound is lowest. Counts are per score, highest first."""
    n_p, n_u = labeled_counts.sum(), unlabeled_counts.sum()
    q_p, q_u = labeled_counts.cumsum() / n_p, unlabeled_counts.cumsum() / n_u
    q_p, q_u = q_p[q_p > 0], q_u[q_p > 0]
    slack = math.sqrt(math.log(4 / DELTA) / (2 * n_u)) + math.sqrt(math.log(4 / DELTA) / (2 * n_p))
    best = np.argmin(q_u / q_p + (1 + GAMMA) / q_p * slack)
    return float(q_u[best] / q_p[best])


def _resampled_rates(scores: NDArray, labeled: NDArray[np.bool_], resamples: Resamples) -> NDArray:
    _, rank = np.unique(-scores, return_inverse=True)
    weights = map(resamples.study_weights, range(len(resamples.counts)))
    return np.array(
        [best_bin(np.bincount(rank, each * labeled), np.bincount(rank, each * ~labeled)) for each in weights]
    )


def _too_few(labeled: NDArray[np.bool_], patients: NDArray) -> BestBin | None:
    for side, name in ((labeled, "labeled"), (~labeled, "unlabeled")):
        if (count := len(np.unique(patients[side]))) < FEWEST_PATIENTS:
            doubt = f"it needs {FEWEST_PATIENTS} {name} patients, and there are {count}"
            return BestBin(Estimate.undefined("too few patients"), Estimate.undefined("too few patients"), doubt)
    return None


def _doubt(rate: Estimate, auc: Estimate) -> str:
    assert auc.value is not None and rate.low is not None and rate.high is not None
    if auc.value < LOWEST_AUC:
        return f"the classifier is too weak (AUC {auc.value:.3f}, under {LOWEST_AUC})"
    if rate.high - rate.low > WIDEST_INTERVAL:
        return f"its interval, {rate.low:.2f} to {rate.high:.2f}, is too wide"
    return ""

"""How well each measure of quality agrees with the readers, and whether it would choose the method that they chose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.bootstrap import Resamples, Statistic, interval
from evaluation.estimates import Estimate
from evaluation.quality.measures import FEATURES, MEASURES, Measure
from evaluation.quality.opinions import Opinions, mean_by_method
from evaluation.rankings.correlation import CORRELATIONS

FITTED = Measure("Fitted score", "preference, out of fold")
FEWEST_METHODS_TO_CORRELATE = 3
FOLDS = 5


@dataclass(frozen=True)
class MeasureVerdict:
    measure: Measure
    means: dict[str, Estimate]
    """By method, over the versions that were rated."""
    within_images: dict[str, Estimate]
    """Each correlation among the versions of one image, averaged over images."""
    between_methods: dict[str, Estimate]
    picks: list[str]
    """The method with the best mean: several in a tie, and none where the measure is undefined."""
    agrees: bool | None
    """Whether all that it picks are among the readers' best."""
    agrees_in_resamples: float | None


@dataclass(frozen=True)
class QualityVerdict:
    readers: dict[str, Estimate]
    """The readers' score of each method, best first."""
    best: list[str]
    best_in_resamples: dict[str, float]
    measures: dict[str, MeasureVerdict]


def judge_measures(
    methods: Sequence[str], features: np.ndarray, patients: np.ndarray, opinions: Opinions
) -> QualityVerdict:
    """`features` is images by methods by FEATURES. Correlations are signed so that positive is agreement."""
    resamples = Resamples(patients)
    by_version, by_method = opinions.by_version(), opinions.by_method(resamples)
    readers_best = _best(by_method)
    order = np.argsort(-by_method[0], kind="stable")

    def judge(measure: Measure, values: np.ndarray, if_missing: str = "nothing rated") -> MeasureVerdict:
        values = np.where(np.isnan(by_version), np.nan, values)
        means, sign = mean_by_method(values, resamples), 1 if measure.higher_is_better else -1
        picked, missing = _best(sign * means), bool(np.isnan(means[0]).all())
        agrees = np.asarray((picked <= readers_best).all(axis=1))
        within, between = {}, {}
        for name, correlate in CORRELATIONS.items():
            per_image = [_on_shared(correlate, *both) for both in zip(sign * values, by_version, strict=True)]
            within[name] = interval(resamples.mean(per_image), if_missing if missing else "no versions that differ")
            between[name] = Estimate.undefined(if_missing) if missing else _between(correlate, sign * means, by_method)
        return MeasureVerdict(
            measure,
            means={methods[index]: interval(means[:, index], if_missing) for index in order},
            within_images=within,
            between_methods=between,
            picks=[methods[index] for index in np.flatnonzero(picked[0]).tolist()],
            agrees=None if missing else bool(agrees[0]),
            agrees_in_resamples=None if missing else float((agrees & picked.any(axis=1))[1:].mean()),
        )

    measures = {name: judge(measure, features[..., FEATURES.index(name)]) for name, measure in MEASURES.items()}
    fitted = out_of_fold_scores(features, opinions.wins, patients)
    return QualityVerdict(
        readers={methods[index]: interval(by_method[:, index], "not rated yet") for index in order},
        best=[methods[index] for index in np.flatnonzero(readers_best[0]).tolist()],
        best_in_resamples={method: float(readers_best[1:, index].mean()) for index, method in enumerate(methods)},
        measures=measures | {"fitted": judge(FITTED, fitted, "needs preferences on two patients")},
    )


def _best(scores: Statistic) -> np.ndarray:
    return scores == np.nan_to_num(scores, nan=-np.inf).max(axis=-1, keepdims=True)


def _on_shared(correlate: Callable[..., Statistic], measured: np.ndarray, rated: np.ndarray) -> float:
    shared = ~np.isnan(measured + rated)
    return float(correlate(measured[shared], rated[shared])) if shared.sum() > 1 else np.nan


def _between(correlate: Callable[..., Statistic], measured: Statistic, rated: Statistic) -> Estimate:
    shared = ~np.isnan(measured[0] + rated[0])
    if shared.sum() < FEWEST_METHODS_TO_CORRELATE:
        return Estimate.undefined("needs three rated methods")
    return interval(correlate(measured[:, shared], rated[:, shared]), "all methods tie")


def out_of_fold_scores(features: np.ndarray, wins: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Images by methods: a linear score of the features, from a fit that saw no image of that patient.

    It is Bradley-Terry with features: a logistic regression of each preference on the difference between two versions.
    `features` is images by methods by features. NaN where the other folds hold no comparison.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold

    scores = np.full(features.shape[:2], np.nan)
    if (folds := min(FOLDS, len(set(patients)))) < 2:
        return scores
    for train, test in GroupKFold(folds).split(features, groups=patients):
        image, winner, loser = np.nonzero(wins[train])
        if not len(image):
            continue
        leads = features[train[image], winner] - features[train[image], loser]
        scale = np.sqrt((leads**2).mean(axis=0)) + 1e-12
        model = LogisticRegression(fit_intercept=False, max_iter=1000).fit(
            np.vstack([leads, -leads]) / scale,
            np.repeat([1, 0], len(leads)),
            sample_weight=np.tile(wins[train[image], winner, loser], 2) / 2,
        )
        scores[test] = (features[test] - np.nanmean(features[train], axis=(0, 1))) / scale @ model.coef_[0]
    return scores

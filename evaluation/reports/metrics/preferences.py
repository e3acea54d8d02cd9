"""Metrics of a model's preference: how well it ranks studies, and how well σ(preference) serves as a probability."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from evaluation.bootstrap import Resamples, Statistic, interval, ratio
from evaluation.estimates import Estimate
from evaluation.reports.metrics.figures import Figure, Key, macro_average, reference_gap
from evaluation.reports.metrics.sample import EvaluationSet, Output, Values
from evaluation.votes import Mask
from studies.findings import TARGET_FINDINGS

BINS = 10


@dataclass(frozen=True)
class ReliabilityPoint:
    probability: float
    positive_share: Estimate


def auc_figures(sample: EvaluationSet, output: Output) -> dict[Key, Figure]:
    return ranking_figures(sample, output, "auc", sample.resamples.auc)


def ranking_figures(
    sample: EvaluationSet, output: Output, metric: str, measure: Callable[[Mask, Values, Mask], Statistic]
) -> dict[Key, Figure]:
    """A measure of the truth, the preferences and the studies that count: by finding, and averaged over the targets."""
    figures = {}
    for column, finding in enumerate(sample.findings):
        truth, preferences, judged = judged_preferences(sample, output, column)
        statistic = measure(truth, preferences, judged) if judged.any() else _nowhere_defined(sample)
        lacking = "no negatives" if (truth & judged).any() else "no positives"
        trials = min(sample.resamples.trials(judged & side) for side in (truth, ~truth))
        figures[finding, metric] = Figure(statistic, _gap(sample, output, finding) or lacking, trials)
    targets = np.column_stack([figures[finding, metric].statistic for finding in TARGET_FINDINGS])
    trials = sum(figures[finding, metric].trials for finding in TARGET_FINDINGS)
    lacking = "no finding has both positives and negatives"
    figures["macro_3", metric] = Figure(macro_average(targets), _gap(sample, output, "macro_3") or lacking, trials)
    return figures


def calibration_figures(sample: EvaluationSet, output: Output) -> dict[Key, Figure]:
    figures: dict[Key, Figure] = {}
    for column, finding in enumerate(sample.findings):
        truth, preferences, judged = judged_preferences(sample, output, column)
        errors = dict.fromkeys(("brier", "log_loss", "ece"), _nowhere_defined(sample))
        if judged.any():
            errors = calibration_errors(sample.resamples, truth, np.where(judged, preferences, np.nan))
        reason = _gap(sample, output, finding) or "the policy leaves no study"
        figures |= {(finding, metric): Figure(statistic, reason) for metric, statistic in errors.items()}
    return figures


def calibration_errors(resamples: Resamples, truth: Mask, preferences: Values) -> dict[str, Statistic]:
    """Of σ(preference), over the studies whose preference is not NaN."""
    judged, logits = ~np.isnan(preferences), np.nan_to_num(preferences)
    size, predicted, observed = _binned(resamples, truth, logits, judged)
    return {
        "brier": resamples.mean(np.where(judged, (expit(logits) - truth) ** 2, np.nan)),
        "log_loss": resamples.mean(np.where(judged, np.logaddexp(0, np.where(truth, -logits, logits)), np.nan)),
        "ece": ratio(np.abs(predicted - observed).sum(axis=1), size.sum(axis=1)),
    }


def reliability(sample: EvaluationSet, output: Output, finding: str) -> list[ReliabilityPoint]:
    """A point for each bin of probability that holds a study."""
    size, predicted, observed = _binned(
        sample.resamples, *judged_preferences(sample, output, sample.findings.index(finding))
    )
    return [
        ReliabilityPoint(
            predicted[0, bin] / size[0, bin],
            interval(ratio(observed[:, bin], size[:, bin]), trials=round(size[0, bin])),
        )
        for bin in np.flatnonzero(size[0])
    ]


def _binned(resamples: Resamples, truth: Mask, preferences: Values, judged: Mask) -> Statistic:
    """The studies, the sum of their probabilities and the positives, each by resample and bin."""
    probability = expit(np.nan_to_num(preferences))
    in_bin = (np.minimum(probability * BINS, BINS - 1).astype(int)[:, None] == np.arange(BINS)) & judged[:, None]
    columns = np.stack([in_bin, in_bin * probability[:, None], in_bin & truth[:, None]], axis=1)
    return resamples.totals(columns).swapaxes(0, 1)


def judged_preferences(sample: EvaluationSet, output: Output, column: int) -> tuple[Mask, Values, Mask]:
    truth, preferences = sample.positive[:, column], output.preferences[:, column]
    return truth, preferences, (truth | sample.negative[:, column]) & ~np.isnan(preferences)


def _nowhere_defined(sample: EvaluationSet) -> Statistic:
    return np.full(len(sample.resamples.counts), np.nan)


def _gap(sample: EvaluationSet, output: Output, scope: str) -> str:
    unscored = np.isnan(output.preferences[:, sample.columns_of(scope)]).all()
    return reference_gap(sample, scope) or ("no preferences" if unscored else "")

"""A model's ROC curve, which is all that moving its threshold can reach."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_curve

from evaluation.bootstrap import paired_difference
from evaluation.estimates import Estimate
from evaluation.reports.metrics.figures import Figure, Key
from evaluation.reports.metrics.preferences import judged_preferences, ranking_figures
from evaluation.reports.metrics.sample import EvaluationSet, Output, Values

EQUAL_SPECIFICITIES = {"sensitivity_at_80": 0.8, "sensitivity_at_90": 0.9, "sensitivity_at_95": 0.95}
DECIDING = "sensitivity_at_90"


def equal_specificity_figures(sample: EvaluationSet, output: Output) -> dict[Key, Figure]:
    return {key: figure for metric in EQUAL_SPECIFICITIES for key, figure in _figures(sample, output, metric).items()}


def gain_at_equal_specificity(sample: EvaluationSet, output: Output, rival: Output) -> Estimate:
    """In the mean over the target findings, on the studies and findings that both have scores for."""
    shared = ~np.isnan(output.preferences + rival.preferences)
    both = (replace(each, preferences=np.where(shared, each.preferences, np.nan)) for each in (output, rival))
    own, other = (_figures(sample, each, DECIDING)["macro_3", DECIDING] for each in both)
    return paired_difference(own.statistic, other.statistic, own.if_undefined)


def curve(sample: EvaluationSet, output: Output, finding: str) -> tuple[Values, Values] | None:
    """Specificities, falling, and sensitivities. None without a scored positive and a scored negative."""
    truth, preferences, judged = judged_preferences(sample, output, sample.findings.index(finding))
    if len(set(truth[judged])) < 2:
        return None
    weights = sample.resamples.weights[judged]
    false_alarms, sensitivities, _ = roc_curve(truth[judged], preferences[judged], sample_weight=weights)
    return 1 - false_alarms, sensitivities


def _figures(sample: EvaluationSet, output: Output, metric: str) -> dict[Key, Figure]:
    specificity = EQUAL_SPECIFICITIES[metric]
    return ranking_figures(sample, output, metric, lambda *judged: sample.resamples.sensitivity(specificity, *judged))

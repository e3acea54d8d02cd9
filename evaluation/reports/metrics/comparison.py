"""Several models under one reference: each one's figures, and its paired differences from the first."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from evaluation.bootstrap import excludes_zero, interval, is_at_a_bound, paired_difference, ratio
from evaluation.estimates import Estimate
from evaluation.reports.metrics.figures import Figure, Key, Measure, metric_named
from evaluation.reports.metrics.sample import AVERAGES, EvaluationSet, Output

BETTER, WORSE, UNSETTLED, UNDEFINED = "better", "worse", "unsettled", "undefined"


@dataclass(frozen=True)
class Comparison:
    estimates: list[dict[Key, Estimate]]
    """One for each model."""
    differences: list[dict[Key, Estimate]]
    """One for each model after the first, over the studies that it shares with the first."""
    gains: list[dict[Key, Estimate]]
    """Those differences as shares of the first model's figures."""


def compare(sample: EvaluationSet, outputs: Sequence[Output], *measures: Measure) -> Comparison:
    computed: dict[Output, dict[Key, Figure]] = {}

    def figures(output: Output) -> dict[Key, Figure]:
        if output not in computed:
            computed[output] = {key: figure for measure in measures for key, figure in measure(sample, output).items()}
        return computed[output]

    estimates = [{key: figure.estimate for key, figure in figures(output).items()} for output in outputs]
    differences, gains = [], []
    for output, own in zip(outputs[1:], estimates[1:], strict=True):
        new, old = figures(output.shared_with(outputs[0])), figures(outputs[0].shared_with(output))
        reasons = {key: own[key].reason or estimates[0][key].reason for key in own}
        differences.append({key: _difference(new[key], old[key], reasons[key]) for key in own})
        gains.append({key: _gain(new[key], old[key], reasons[key]) for key in own if key[0] in AVERAGES})
    return Comparison(estimates, differences, gains)


def _difference(new: Figure, old: Figure, reason: str) -> Estimate:
    """Between two rates that are each 0 or 1, Newcombe's interval stands in for the bootstrap's."""
    paired = paired_difference(new.statistic, old.statistic, reason or "the models share no such study")
    if paired.value is None or not all(each.trials and is_at_a_bound(each.statistic) for each in (new, old)):
        return paired
    (one, low, high), (other, other_low, other_high) = (astuple(each.estimate)[:3] for each in (new, old))
    below, above = math.hypot(one - low, other_high - other), math.hypot(high - one, other - other_low)
    return Estimate(paired.value, paired.value - below, paired.value + above)


def _gain(new: Figure, old: Figure, reason: str) -> Estimate:
    return interval(ratio(new.statistic - old.statistic, old.statistic), reason or "the baseline's figure is 0")


def outcome(metric: str, difference: Estimate) -> str:
    """A model is better or worse only where the interval of its difference excludes zero."""
    if difference.value is None:
        return UNDEFINED
    if not excludes_zero(difference):
        return UNSETTLED
    return BETTER if ((difference.low or 0) > 0) != metric_named(metric).lower_is_better else WORSE

"""Several models under one reference: each one's figures, and its paired differences from the first."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaluation.bootstrap import excludes_zero, interval, paired_difference
from evaluation.estimates import Estimate
from evaluation.reports.metrics.figures import METRICS, Figure, Key, Measure
from evaluation.reports.metrics.sample import EvaluationSet, Output

BETTER, WORSE, UNSETTLED, UNDEFINED = "better", "worse", "unsettled", "undefined"


@dataclass(frozen=True)
class Comparison:
    estimates: list[dict[Key, Estimate]]
    """One for each model."""
    differences: list[dict[Key, Estimate]]
    """One for each model after the first, over the studies that it shares with the first."""


def compare(sample: EvaluationSet, outputs: Sequence[Output], *measures: Measure) -> Comparison:
    computed: dict[Output, dict[Key, Figure]] = {}

    def figures(output: Output) -> dict[Key, Figure]:
        if output not in computed:
            computed[output] = {key: figure for measure in measures for key, figure in measure(sample, output).items()}
        return computed[output]

    estimates = [
        {key: interval(figure.statistic, figure.if_undefined) for key, figure in figures(output).items()}
        for output in outputs
    ]
    differences = []
    for output, own in zip(outputs[1:], estimates[1:], strict=True):
        new, old = figures(output.shared_with(outputs[0])), figures(outputs[0].shared_with(output))
        reasons = {key: own[key].reason or estimates[0][key].reason or "the models share no such study" for key in own}
        differences.append(
            {key: paired_difference(new[key].statistic, old[key].statistic, reasons[key]) for key in own}
        )
    return Comparison(estimates, differences)


def outcome(metric: str, difference: Estimate) -> str:
    """A model is better or worse only where the interval of its difference excludes zero."""
    if difference.value is None:
        return UNDEFINED
    if not excludes_zero(difference):
        return UNSETTLED
    return BETTER if ((difference.low or 0) > 0) != METRICS[metric].lower_is_better else WORSE

"""Metrics of the drafts' labels."""

from collections.abc import Mapping

import numpy as np

from evaluation.bootstrap import Statistic, is_at_a_bound, ratio
from evaluation.reports.metrics.figures import Figure, Key, macro_average, reference_gap
from evaluation.reports.metrics.sample import AVERAGES, EvaluationSet, Output
from evaluation.votes import NO_OPINION, UNMENTIONED, Mask

TRUTHS = ("positive", "negative")
ANSWERS = ("states", "denies", "silent")
NOT_READ = "the drafts were not read for it"


def confusion_cells(sample: EvaluationSet, output: Output) -> dict[tuple[str, str], Mask]:
    """The studies in each cell of each finding's confusion table."""
    labels, policy = output.labels, sample.policy
    answers = (policy.states(labels), policy.denies(labels), labels == UNMENTIONED)
    return {
        (truth, answer): has_truth & has_answer
        for truth, has_truth in zip(TRUTHS, (sample.positive, sample.negative), strict=True)
        for answer, has_answer in zip(ANSWERS, answers, strict=True)
    }


def label_figures(sample: EvaluationSet, output: Output) -> dict[Key, Figure]:
    """Every rate of the confusion table, per finding and averaged."""
    cells = confusion_cells(sample, output)
    omitted = sample.positive & (sample.reports == UNMENTIONED) & (output.labels != NO_OPINION)
    counted = {
        "found": cells["positive", "states"],
        "denied": cells["positive", "denies"],
        "missed": cells["positive", "silent"],
        "invented": cells["negative", "states"],
        "cleared": cells["negative", "denies"] | cells["negative", "silent"],
        "omitted": omitted,
        "recovered": omitted & cells["positive", "states"],
    }
    stacked = sample.resamples.totals(np.stack(list(counted.values()), axis=1))
    totals = dict(zip(counted, stacked.swapaxes(0, 1), strict=True))
    per_finding = _rates(totals)
    positive, negative = (
        counted["found"] | counted["denied"] | counted["missed"],
        counted["invented"] | counted["cleared"],
    )
    wholes = {"specificity": negative, "hallucinations": negative, "omission_recovery": omitted}

    figures = {}
    for scope in (*sample.findings, *AVERAGES):
        columns = sample.columns_of(scope)
        if scope.startswith("macro_") and scope in AVERAGES:
            rates = {metric: macro_average(rate[:, columns]) for metric, rate in per_finding.items()}
        else:
            rates = _rates({name: total[:, columns].sum(axis=1) for name, total in totals.items()})
        gap = _gap(sample, output, scope)
        reasons = {"specificity": "no negatives", "hallucinations": "no negatives"}
        has_reports = (sample.reports[:, columns] != NO_OPINION).any()
        reasons["omission_recovery"] = "no report omits a positive" if has_reports else "no labelled reports"
        for metric, rate in rates.items():
            whole = wholes.get(metric, positive)[:, columns].sum(axis=1) if is_at_a_bound(rate) else 0
            trials = sample.resamples.trials(whole)
            figures[scope, metric] = Figure(rate, gap or reasons.get(metric, "no positives"), trials)
    return figures


def subtype_figures(sample: EvaluationSet, output: Output) -> dict[Key, Figure]:
    """How often the draft states the finding, at any grade and side, where the reference has the subtype."""
    stated, figures = sample.policy.states(output.labels), {}
    for subtype, members in sample.subtypes.items():
        column = sample.findings.index(subtype.finding)
        judged = members & sample.positive[:, column] & (output.labels[:, column] != NO_OPINION)
        sensitivity = sample.resamples.mean(np.where(judged, stated[:, column], np.nan))
        reason = _gap(sample, output, subtype.slug) or "no positives"
        figures[subtype.slug, "sensitivity"] = Figure(sensitivity, reason, sample.resamples.trials(judged))
    return figures


def _rates(totals: Mapping[str, Statistic]) -> dict[str, Statistic]:
    found, invented = totals["found"], totals["invented"]
    positives, negatives = found + totals["denied"] + totals["missed"], invented + totals["cleared"]
    return {
        "sensitivity": ratio(found, positives),
        "specificity": ratio(totals["cleared"], negatives),
        "f1": np.where(positives > 0, ratio(2 * found, positives + found + invented), np.nan),
        "omissions": ratio(totals["missed"], positives),
        "wrong_values": ratio(totals["denied"], positives),
        "hallucinations": ratio(invented, negatives),
        "omission_recovery": ratio(totals["recovered"], totals["omitted"]),
    }


def _gap(sample: EvaluationSet, output: Output, scope: str) -> str:
    if gap := reference_gap(sample, scope) or ("" if output.drafted.any() else output.if_no_drafts):
        return gap
    return "" if (output.labels[:, sample.columns_of(scope)] != NO_OPINION).any() else NOT_READ

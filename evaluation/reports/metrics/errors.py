"""Metrics of the drafts' errors, over whole reports."""

from itertools import compress

import numpy as np

from evaluation.bootstrap import ratio
from evaluation.reports.errors import ErrorKind, Marking, mark
from evaluation.reports.metrics.figures import REPORT, Figure, Key, reference_gap
from evaluation.reports.metrics.sample import EvaluationSet, Output
from evaluation.votes import NO_OPINION

SHARES: dict[str, str] = {ErrorKind.WRONG_SIDE: "side", ErrorKind.WRONG_GRADE: "grade"}
"""Of the findings to which both draft and reference give one. The other kinds are counted per report."""


def markings_of(sample: EvaluationSet, output: Output) -> list[Marking | None]:
    """None for a study that the reference or the labeler has no opinion on."""
    if sample.claims is None or output.claims is None:
        return [None] * len(sample.patients)
    judged = (sample.reference != NO_OPINION) & (output.labels != NO_OPINION)
    findings = frozenset(compress(sample.findings, judged.any(axis=0)))
    return [
        mark(draft, reference, findings, sample.vocabulary, sample.policy) if counts else None
        for draft, reference, counts in zip(output.claims, sample.claims, judged.any(axis=1), strict=True)
    ]


def error_figures(sample: EvaluationSet, output: Output) -> dict[Key, Figure]:
    columns = ("reports", "side", "grade", "significant_errors", *ErrorKind)
    values = np.zeros((len(sample.patients), len(columns)))
    for row, marking in enumerate(markings_of(sample, output)):
        if marking:
            values[row] = 1, marking.sided, marking.graded, marking.significant_errors, *map(marking.count, ErrorKind)
    totals = dict(zip(columns, sample.resamples.totals(values).T, strict=True))
    gap = "" if values.any() else reference_gap(sample, "micro_14") or output.if_no_drafts
    figures = {}
    for metric in columns[3:]:
        whole = SHARES.get(metric, "reports")
        trials = sample.resamples.trials(values[:, columns.index(whole)])
        reason = gap or f"no finding has a {whole} in both"
        figures[REPORT, str(metric)] = Figure(ratio(totals[metric], totals[whole]), reason, trials)
    return figures

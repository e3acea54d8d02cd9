"""The metrics by name, and the form in which they are computed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evaluation.bootstrap import Statistic, interval
from evaluation.estimates import Estimate
from evaluation.reports.metrics.sample import AVERAGES, EvaluationSet, Output
from evaluation.reports.scorers.scorer import RADEVAL
from studies.findings import Vocabulary


@dataclass(frozen=True)
class Metric:
    name: str
    lower_is_better: bool = False

    @property
    def in_a_sentence(self) -> str:
        first_word = self.name.split()[0]
        return self.name.replace(first_word, first_word.lower(), 1) if first_word[1:].islower() else self.name


METRICS = {
    "sensitivity": Metric("Sensitivity"),
    "specificity": Metric("Specificity"),
    "f1": Metric("F1"),
    "omissions": Metric("Omissions", lower_is_better=True),
    "wrong_values": Metric("Wrong values", lower_is_better=True),
    "hallucinations": Metric("Hallucinations", lower_is_better=True),
    "omission_recovery": Metric("Omission recovery"),
    "significant_errors": Metric("Significant errors per report", lower_is_better=True),
    "omitted": Metric("Omitted", lower_is_better=True),
    "denied": Metric("Denied", lower_is_better=True),
    "invented": Metric("Invented", lower_is_better=True),
    "wrong_side": Metric("Wrong side", lower_is_better=True),
    "wrong_grade": Metric("Wrong grade", lower_is_better=True),
    "invented_comparison": Metric("Invented comparison", lower_is_better=True),
    "auc": Metric("Preference AUC"),
    "sensitivity_at_80": Metric("Sensitivity at specificity 0.8"),
    "sensitivity_at_90": Metric("Sensitivity at specificity 0.9"),
    "sensitivity_at_95": Metric("Sensitivity at specificity 0.95"),
    "brier": Metric("Brier score", lower_is_better=True),
    "log_loss": Metric("Log loss", lower_is_better=True),
    "ece": Metric("ECE", lower_is_better=True),
    "bleu1": Metric("BLEU-1"),
    "bleu4": Metric("BLEU-4"),
    "rouge1": Metric("ROUGE-1"),
    "rouge2": Metric("ROUGE-2"),
    "rougeL": Metric("ROUGE-L"),
    "bertscore": Metric("BERTScore"),
    "radgraph": Metric("RadGraph F1"),
    "radcliq": Metric("RadCliQ", lower_is_better=True),
}

TEXT, REPORT = "text", "report"

Key = tuple[str, str]
"""A scope and a metric. The scope is a finding, a subtype, one of AVERAGES, TEXT or REPORT."""


@dataclass(frozen=True)
class Figure:
    statistic: Statistic
    if_undefined: str
    trials: int = 0
    """Of a rate: how many it is a share of."""

    @property
    def estimate(self) -> Estimate:
        return interval(self.statistic, self.if_undefined, self.trials)


Measure = Callable[[EvaluationSet, Output], dict[Key, Figure]]


def metric_named(key: str) -> Metric:
    """One of METRICS, or one of RadEval's, of which only RadCliQ counts errors."""
    name = key.removeprefix(RADEVAL)
    return METRICS.get(key) or Metric(f"RadEval's {name}", lower_is_better=name.startswith("radcliq"))


def scope_name(scope: str, vocabulary: Vocabulary) -> str:
    if scope in AVERAGES:
        return f"{scope.partition('_')[0].capitalize()} average of {len(AVERAGES[scope])}"
    return {TEXT: "Text", REPORT: "Whole reports"}.get(scope) or vocabulary.name(scope)


def reference_gap(sample: EvaluationSet, scope: str) -> str:
    """Why the reference cannot judge this scope at all, or nothing."""
    if not sample.covered.any():
        return "the reference shares no study with the evaluation"
    return "" if sample.covered[sample.columns_of(scope)].any() else "not in the reference"


def macro_average(statistics: Statistic) -> Statistic:
    """The mean of each row over the findings on which it is defined."""
    defined = (~np.isnan(statistics)).sum(axis=1)
    return np.nansum(statistics, axis=1) / np.where(defined, defined, np.nan)

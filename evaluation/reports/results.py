"""An evaluation's tables and verdicts under one set of choices. The page and the command both read them here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from evaluation.estimates import Estimate
from evaluation.reports.choices import ChoicesForm, reference_key, reference_name, references_of
from evaluation.reports.errors import ErrorKind
from evaluation.reports.evidence import Evidence
from evaluation.reports.judging import NORMAL_REPORT
from evaluation.reports.metrics.comparison import BETTER, WORSE, Comparison, compare
from evaluation.reports.metrics.errors import error_figures
from evaluation.reports.metrics.figures import REPORT, TEXT, Key, Measure, reference_gap, scope_name
from evaluation.reports.metrics.labels import label_figures, subtype_figures
from evaluation.reports.metrics.preferences import auc_figures, calibration_figures
from evaluation.reports.metrics.roc import (
    EQUAL_SPECIFICITIES,
    curve,
    equal_specificity_figures,
    gain_at_equal_specificity,
)
from evaluation.reports.metrics.sample import AVERAGES, EvaluationSet, Output, Values
from evaluation.reports.metrics.texts import text_figures
from evaluation.reports.models import Evaluation
from evaluation.reports.scorers.scorer import LEARNED_SCORERS
from evaluation.reports.tables import Cell, Group, Line, Lineup, MetricTable
from evaluation.reports.thresholds import ThresholdVerdict, contests
from evaluation.reports.verdicts import HEADLINE, SIGNIFICANT, Verdict, overall_outcome
from evaluation.votes import Mask
from inference.models import MadeBy
from studies.findings import TARGET_FINDINGS, Subtype

DETECTION = ("sensitivity", "specificity", "f1")
ERRORS = ("omissions", "wrong_values", "hallucinations", "omission_recovery")
CALIBRATION = ("auc", "brier", "log_loss", "ece")
OVERLAP = ("bleu1", "bleu4", "rouge1", "rouge2", "rougeL")
FLOOR = "a constant normal report"
MOST_SUBTYPES = 20
MOST_SUBGROUPS = 20
MOST_POINTS = 101


class Results:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.sample = evidence, evidence.sample
        leaked = [bool(each.leaked_patients) for each in evidence.candidates]
        self.lineup = Lineup(evidence.names, leaked, evidence.vocabulary)

    @classmethod
    def as_launched(cls, evaluation: Evaluation) -> "Results":
        return cls(Evidence(evaluation, ChoicesForm(evaluation, evaluation.choices).choices()))

    @cached_property
    def detection(self) -> Comparison:
        return self._compare(self.sample, label_figures, auc_figures, error_figures)

    @cached_property
    def calibration(self) -> Comparison:
        return self._compare(self.sample, auc_figures, calibration_figures)

    @cached_property
    def at_equal_specificity(self) -> Comparison:
        return self._compare(self.sample, label_figures, equal_specificity_figures)

    @cached_property
    def texts(self) -> Comparison:
        return self._compare_texts(self._scored_outputs)

    @cached_property
    def above_floor(self) -> Comparison:
        """The constant normal report, then every model."""
        return self._compare_texts([self.evidence.floor(), *self._scored_outputs])

    @cached_property
    def _scored_outputs(self) -> list[Output]:
        return self.evidence.scored_outputs()

    @property
    def _named(self) -> list[str]:
        return [metric for metrics in self.evidence.evaluation.named_scorers.values() for metric in metrics]

    def _compare_texts(self, outputs: Sequence[Output]) -> Comparison:
        """Against the reports' text, so no reference's sampling weights apply."""
        comparison = compare(self.evidence.sample_under(None), outputs, partial(text_figures, others=self._named))
        for estimates in (*comparison.estimates, *comparison.differences):
            for metric, remedy in self.evidence.evaluation.missing_scorers.items():
                estimates[TEXT, metric] = Estimate.undefined(remedy)
        return comparison

    @cached_property
    def frequent_subtypes(self) -> dict[Subtype, int]:
        """The reference's commonest combinations of grade and side, with their numbers of positives."""
        counts = Counter(
            {
                subtype: int((members & self.sample.positive[:, self.sample.columns_of(subtype.slug)[0]]).sum())
                for subtype, members in sorted(self.sample.subtypes.items())
                if not subtype.is_bare
            }
        )
        return dict((+counts).most_common(MOST_SUBTYPES))

    @cached_property
    def subtypes(self) -> Comparison:
        frequent = {subtype: self.sample.subtypes[subtype] for subtype in self.frequent_subtypes}
        return self._compare(replace(self.sample, subtypes=frequent), subtype_figures)

    def verdicts(self) -> list[Verdict]:
        (baseline, *names), (baseline_leaked, *leaks) = self.lineup.names, self.lineup.leaked
        reference = self.evidence.choices.reference_name
        return [
            Verdict.of(name, baseline, reference, differences, leaked or baseline_leaked)
            for name, leaked, differences in zip(names, leaks, self.detection.differences, strict=True)
        ]

    def winner(self) -> str | None:
        """The model that is better than each other one. It must have the highest F1 or the fewest errors."""
        sample, outputs = self._in_reference(self.sample)
        if len(outputs) == 2:
            index = {BETTER: 1, WORSE: 0}.get(self.verdicts()[0].outcome)
            return None if index is None else self.evidence.candidates[index].model.name
        figures, places = self.detection.estimates, range(len(outputs))
        leaders = {
            max(places, key=lambda place: figures[place][HEADLINE].value or 0),
            min(places, key=lambda place: figures[place][SIGNIFICANT].value or 0),
        }
        for index in leaders if outputs[1:] else ():
            others = [*outputs[:index], *outputs[index + 1 :]]
            against = compare(sample, [outputs[index], *others], label_figures, error_figures)
            if all(overall_outcome(each) == WORSE for each in against.differences):
                return self.evidence.candidates[index].model.name
        return None

    @cached_property
    def threshold_verdicts(self) -> list[ThresholdVerdict]:
        """One that is undefined is worth saying of PU-DPO alone."""
        sample, outputs = self._in_reference(self.sample)
        models, names, leaked = [each.model for each in self.evidence.candidates], self.lineup.names, self.lineup.leaked
        verdicts = []
        for one, rival in contests(models):
            gain = gain_at_equal_specificity(sample, outputs[one], outputs[rival])
            if gain.value is not None or models[one].method == MadeBy.PU_DPO:
                guided, marked = models[rival].method == MadeBy.GUIDED, leaked[one] or leaked[rival]
                verdicts.append(ThresholdVerdict(names[one], names[rival], guided, gain, marked))
        return verdicts

    def curves(self, finding: str) -> list[tuple[Values, Values] | None]:
        """Each model's specificities and sensitivities."""
        sample, outputs = self._in_reference(self.sample)
        return [curve(sample, output, finding) for output in outputs]

    def summary(self) -> str:
        return " ".join(map(str, [*self.verdicts(), *self.threshold_verdicts])) or (
            f"Against {self.evidence.choices.reference_name}, {self.lineup.names[0]} has a micro F1 over 3 findings "
            f"of {self.detection.estimates[0][HEADLINE]}, and {self.detection.estimates[0][SIGNIFICANT]} significant "
            "errors per report. A difference is undefined: there is one model only."
        )

    def targets_table(self) -> MetricTable:
        return self._by_scope(
            "targets", "The three target findings", self.detection, TARGET_FINDINGS, (*DETECTION, "auc")
        )

    def averages_table(self) -> MetricTable:
        return self._by_scope("averages", "Averages", self.detection, list(AVERAGES), DETECTION)

    def findings_table(self) -> MetricTable:
        return self._by_scope("findings", "Every finding", self.detection, self.sample.findings, (*DETECTION, "auc"))

    def errors_table(self) -> MetricTable:
        scopes = ["micro_3", "micro_14", *self.sample.findings]
        return self._by_scope("errors", "Kinds of error", self.detection, scopes, ERRORS)

    def significant_errors_table(self) -> MetricTable:
        metrics = [SIGNIFICANT[1], *ErrorKind]
        group = self.lineup.group(self.detection, REPORT, metrics, f"{self.sample.in_reference.sum():,} studies")
        return self._table("significant-errors", "Errors that matter", "Scope", metrics, [group])

    def gains_table(self) -> MetricTable:
        """The PU-DPO paper's Figures 3 and 4."""
        metrics, (baseline, *names) = (*DETECTION, "omission_recovery"), self.lineup.names
        lines = [
            Line(name, [Cell(gains[HEADLINE[0], metric]) for metric in metrics], leaked or self.lineup.leaked[0])
            for name, leaked, gains in zip(names, self.lineup.leaked[1:], self.detection.gains, strict=True)
        ]
        groups = [Group(self._name(HEADLINE[0]), "", lines)] if lines else []
        return self._table(
            "relative-gains", f"Gains over {baseline}, as shares of its figures", "Finding", metrics, groups
        )

    def calibration_table(self) -> MetricTable:
        scopes = self.findings_with_preferences() or TARGET_FINDINGS
        return self._by_scope("calibration", "Calibration of σ(preference)", self.calibration, scopes, CALIBRATION)

    def thresholds_table(self) -> MetricTable:
        scopes = [*(self.findings_with_preferences() or TARGET_FINDINGS), "macro_3"]
        title, metrics = "The drafts, and sensitivity at equal specificity", (*DETECTION[:2], *EQUAL_SPECIFICITIES)
        return self._by_scope("thresholds", title, self.at_equal_specificity, scopes, metrics)

    def text_tables(self) -> list[MetricTable]:
        evidence = self.evidence
        caption = f"Reference: the text of the reports. Section: {evidence.choices.section}."
        learned = [metric for metric in LEARNED_SCORERS if metric not in evidence.evaluation.missing_scorers]
        learned += self._named
        return [
            MetricTable(slug, title, "Scope", metrics, [self._text_group(metrics)], caption)
            for slug, title, metrics in (("overlap", "Word overlap", OVERLAP), ("scorers", "Learned scorers", learned))
            if metrics
        ]

    def subtypes_table(self) -> MetricTable:
        groups = [
            self.lineup.group(self.subtypes, subtype.slug, ["sensitivity"], f"{positives:,} positive")
            for subtype, positives in self.frequent_subtypes.items()
        ]
        return self._table("subtypes", "Sensitivity by subtype", "Subtype", ["sensitivity"], groups)

    def subgroups_table(self, attribute: str, scope: str) -> MetricTable:
        metrics = [*DETECTION, *(["auc"] if (scope, "auc") in self.detection.estimates[0] else [])]
        groups = []
        for name, members in _subgroups(self.evidence.attribute(attribute)).items():
            comparison = self._compare(self.sample, label_figures, auc_figures, within=members)
            detail = f"{members.sum():,} studies: {_counts(self.sample.subset(members), scope)}"
            groups.append(replace(self.lineup.group(comparison, scope, metrics, detail), name=name))
        title = f"{self._name(scope)}, by {attribute}"
        return self._table("subgroups", title, attribute.capitalize(), metrics, groups)

    def references_table(self) -> MetricTable:
        groups = []
        for reference in references_of(self.evidence.evaluation.dataset):
            sample = self.evidence.sample_under(reference)
            group = self.lineup.group(self._compare(sample, label_figures), HEADLINE[0], DETECTION)
            detail, key = f"{sample.in_reference.sum():,} studies", reference_key(reference)
            groups.append(replace(group, name=reference_name(reference), detail=detail, reference=key))
        table = self._table("references", "Micro average of 3 findings, by reference", "Reference", DETECTION, groups)
        return replace(table, caption=self.evidence.choices.reading)

    def findings_with_preferences(self) -> list[str]:
        scored = np.any([~np.isnan(output.preferences).all(axis=0) for output in self.evidence.outputs], axis=0)
        return list(compress(self.sample.findings, scored))

    def as_json(self) -> dict[str, Any]:
        """`figures` and `differences` are {model: {scope: {metric: estimate}}}."""
        parts = (self.detection, self.at_equal_specificity, self.calibration, self.texts, self.subtypes)
        models, leaked = [each.model.name for each in self.evidence.candidates], self.lineup.leaked
        return {
            "reference_findings": self.evidence.vocabulary.in_order(
                compress(self.sample.findings, self.sample.covered)
            ),
            "figures": {
                model: _nested([part.estimates[index] for part in parts], leaked[index])
                for index, model in enumerate(models)
            },
            "differences": {
                model: _nested([part.differences[index] for part in parts], leaked[index + 1] or leaked[0])
                for index, model in enumerate(models[1:])
            },
            "relative_gains": {
                model: _nested([gains], leaked[index + 1] or leaked[0])
                for index, (model, gains) in enumerate(zip(models[1:], self.detection.gains, strict=True))
            },
            "verdict": {
                "better": self.winner(),
                "against_baseline": {
                    model: each.outcome for model, each in zip(models[1:], self.verdicts(), strict=True)
                },
            },
            "equal_specificity": [verdict.as_json() for verdict in self.threshold_verdicts],
            "roc": self._curves_as_json(models),
            "floor": {
                "report": NORMAL_REPORT.report,
                "figures": _nested(self.above_floor.estimates[:1], leaked=False),
                "differences": {
                    model: _nested([self.above_floor.differences[index]], leaked[index])
                    for index, model in enumerate(models)
                },
            },
        }

    def _curves_as_json(self, models: Sequence[str]) -> dict[str, dict[str, Any]]:
        curves: dict[str, dict[str, Any]] = {model: {} for model in models}
        for finding in self.findings_with_preferences():
            for model, points in zip(models, self.curves(finding), strict=True):
                if points:
                    kept = np.unique(np.linspace(0, len(points[0]) - 1, MOST_POINTS).round().astype(int))
                    specificity, sensitivity = (axis[kept].round(4).tolist() for axis in points)
                    curves[model][finding] = {"specificity": specificity, "sensitivity": sensitivity}
        return curves

    def _text_group(self, metrics: Sequence[str]) -> Group:
        """The floor's line follows the models', and their differences from it come last."""
        group, count = self.lineup.group(self.texts, TEXT, metrics), len(self.lineup.names)
        with_floor = replace(self.lineup, names=[FLOOR, *self.lineup.names], leaked=[False, *self.lineup.leaked])
        floor, *rest = with_floor.group(self.above_floor, TEXT, metrics).lines
        return replace(group, lines=[*group.lines[:count], floor, *group.lines[count:], *rest[count:]])

    def _compare(self, sample: EvaluationSet, *measures: Measure, within: Mask | None = None) -> Comparison:
        return compare(*self._in_reference(sample, within), *measures)

    def _in_reference(self, sample: EvaluationSet, within: Mask | None = None) -> tuple[EvaluationSet, list[Output]]:
        """Only the patients that the reference has seen are resampled."""
        kept = sample.in_reference if within is None else sample.in_reference & within
        return sample.subset(kept), [output.subset(kept) for output in self.evidence.outputs]

    def _by_scope(
        self, slug: str, title: str, comparison: Comparison, scopes: Sequence[str], metrics: Sequence[str]
    ) -> MetricTable:
        groups = [
            replace(self.lineup.group(comparison, scope, metrics, _counts(self.sample, scope)), name=self._name(scope))
            for scope in scopes
        ]
        return self._table(slug, title, "Finding", metrics, groups)

    def _name(self, scope: str) -> str:
        """An average says so where the reference lacks some of its findings."""
        covered = self.sample.covered[self.sample.columns_of(scope)]
        name = scope_name(scope, self.evidence.vocabulary)
        return name + (f" (the reference has {covered.sum()})" if 0 < covered.mean() < 1 else "")

    def _table(self, slug: str, title: str, heading: str, metrics: Sequence[str], groups: list[Group]) -> MetricTable:
        return MetricTable(slug, title, heading, metrics, groups, str(self.evidence.choices))


def _counts(sample: EvaluationSet, scope: str) -> str:
    if reference_gap(sample, scope):
        return ""
    positive, negative = (mask[:, sample.columns_of(scope)] for mask in (sample.positive, sample.negative))
    if scope.startswith("macro_") and scope in AVERAGES:
        return f"{positive.any(axis=0).sum()} of them have positives"
    return f"{positive.sum():,} positive, {negative.sum():,} negative"


def _subgroups(values: list[str]) -> dict[str, Mask]:
    """The commonest values, and the rest as one."""
    common = [value for value, _ in Counter(values).most_common(MOST_SUBGROUPS)]
    column = np.array(values, dtype=object)
    groups = {value: column == value for value in sorted(common, key=lambda value: (value == "unknown", value))}
    rest = ~np.any(list(groups.values()), axis=0)
    return groups | ({"all rarer values": rest} if groups and rest.any() else {})


def _nested(parts: list[dict[Key, Estimate]], leaked: bool) -> dict[str, dict[str, Any]]:
    nested: dict[str, dict[str, Any]] = {}
    for part in parts:
        for (scope, metric), estimate in part.items():
            nested.setdefault(scope, {})[metric] = estimate.as_json() | ({"leaked": True} if leaked else {})
    return nested

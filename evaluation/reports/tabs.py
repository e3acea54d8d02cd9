"""The tabs of an evaluation's page. Each computes only what it shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from errors import UserError
from evaluation.charts import COLOURS, Chart, drawing, interval_chart
from evaluation.reports.by_study import error_counts
from evaluation.reports.confusion import confusion_tables
from evaluation.reports.errors import ErrorKind
from evaluation.reports.evaluations import studies_to_evaluate
from evaluation.reports.evidence import attribute_names
from evaluation.reports.judging import NORMAL_REPORT
from evaluation.reports.metrics.figures import METRICS, metric_named, scope_name
from evaluation.reports.metrics.preferences import reliability
from evaluation.reports.metrics.sample import AVERAGES
from evaluation.reports.models import Evaluation
from evaluation.reports.results import Results
from evaluation.reports.tables import MetricTable
from evaluation.reports.verdicts import winner_changes
from studies.splits import Split

Query = Mapping[str, Any]


@dataclass(frozen=True)
class Content:
    tables: list[MetricTable]
    charts: list[Chart] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)


def summary(results: Results, query: Query) -> Content:
    targets = results.targets_table()
    charts = [column_chart(results, targets, metric) for metric in ("sensitivity", "specificity")]
    extras = {"verdicts": results.verdicts(), "threshold_verdicts": results.threshold_verdicts}
    return Content([targets, results.averages_table(), results.significant_errors_table()], charts, extras)


def thresholds(results: Results, query: Query) -> Content:
    charts = [roc_chart(results, finding) for finding in results.findings_with_preferences()]
    return Content([results.thresholds_table()], charts, {"threshold_verdicts": results.threshold_verdicts})


def references(results: Results, query: Query) -> Content:
    table = results.references_table()
    return Content([table], [column_chart(results, table, "f1", "each reference")], {"winners": winner_changes(table)})


def findings(results: Results, query: Query) -> Content:
    return Content([results.findings_table()])


def errors(results: Results, query: Query) -> Content:
    known = results.sample.findings
    finding = _picked(query, "finding", known)
    extras: dict[str, Any] = {"finding": finding, "findings": known}
    extras["confusions"] = confusion_tables(results.evidence, finding)
    extras |= {"kinds": [kind.label for kind in ErrorKind], "error_counts": error_counts(results.evidence)}
    return Content([results.significant_errors_table(), results.errors_table()], extras=extras)


def gains(results: Results, query: Query) -> Content:
    table = results.gains_table()
    if not table.groups:
        return Content([])
    series = {line.name: [cell.estimate for cell in line.cells] for _, line in table.lines()}
    axis = f"Gain over {results.lineup.names[0]}, as a share of its figure"
    return Content([table], [interval_chart("Relative gains", [each.name for each in table.columns], series, axis)])


def subtypes(results: Results, query: Query) -> Content:
    table = results.subtypes_table()
    if not table.groups:
        return Content([])
    latest = results.subtypes.estimates[-1]
    rows = [(each, count, latest[each.slug, "sensitivity"]) for each, count in results.frequent_subtypes.items()]
    extras = {"subtypes": rows, "latest": results.lineup.names[-1]}
    extras["on_validation"] = _form_for_validation(results.evidence.evaluation)
    return Content([table], [column_chart(results, table, "sensitivity")], extras)


def _form_for_validation(evaluation: Evaluation) -> str:
    """Empty where it would be refused. Training chooses checkpoints on validation, so leakage must be allowed."""
    models = [candidate.model for candidate in evaluation.candidates.select_related("model")]
    try:
        studies_to_evaluate(evaluation.dataset, models, Split.VALIDATION, evaluation.limit)
    except UserError:
        return ""
    return evaluation.launch_url(split=Split.VALIDATION, allow_leakage="on")


def subgroups(results: Results, query: Query) -> Content:
    attributes = attribute_names(results.evidence.studies)
    scopes = {each: scope_name(each, results.evidence.vocabulary) for each in (*AVERAGES, *results.sample.findings)}
    by, scope = _picked(query, "by", attributes), _picked(query, "scope", list(scopes))
    table = results.subgroups_table(by, scope)
    extras = {"by": by, "attributes": attributes, "scope": scope, "scopes": list(scopes.items())}
    charts = [column_chart(results, table, metric) for metric in ("sensitivity", "specificity") if table.groups]
    return Content([table], charts, extras)


def calibration(results: Results, query: Query) -> Content:
    charts = [reliability_chart(results, finding) for finding in results.findings_with_preferences()]
    return Content([results.calibration_table()], charts)


def text(results: Results, query: Query) -> Content:
    missing = results.evidence.evaluation.missing_scorers
    unavailable = [(metric_named(metric).name, remedy) for metric, remedy in sorted(missing.items())]
    return Content(results.text_tables(), extras={"unavailable": unavailable, "floor": NORMAL_REPORT})


TABS: dict[str, Callable[[Results, Query], Content]] = {
    tab.__name__: tab
    for tab in (summary, thresholds, references, findings, errors, gains, subtypes, subgroups, calibration, text)
}


def _picked(query: Query, name: str, options: Sequence[str]) -> str:
    return str(query[name]) if query.get(name) in options else options[0]


def column_chart(results: Results, table: MetricTable, metric: str, against: str = "") -> Chart:
    """One column of a table, with a dot and an interval for each model."""
    column, name = table.metrics.index(metric), METRICS[metric].name
    series = {
        model: [group.lines[index].cells[column].estimate for group in table.groups]
        for index, model in enumerate(results.lineup.names)
    }
    axis = f"{name} against {against or results.evidence.choices.reference_name}"
    return interval_chart(f"{table.title}: {name}", [group.name for group in table.groups], series, axis)


def reliability_chart(results: Results, finding: str) -> Chart:
    kept = results.sample.in_reference
    sample, title = results.sample.subset(kept), results.evidence.vocabulary.name(finding)
    with drawing(f"Reliability: {title}", width=4.0, height=3.9) as (chart, axes):
        axes.plot([0, 1], [0, 1], ":", color="#aab3bf")
        for index, (name, output) in enumerate(zip(results.lineup.names, results.evidence.outputs, strict=True)):
            points, colour = reliability(sample, output.subset(kept), finding), COLOURS[index % len(COLOURS)]
            rows = [(point.probability, *astuple(point.positive_share)[:3]) for point in points]
            probabilities, shares, lows, highs = np.array(rows, dtype=float).reshape(-1, 4).T
            axes.plot(probabilities, shares, "o-", color=colour, label=name, markersize=4)
            axes.vlines(probabilities, lows, highs, colour, alpha=0.45)
        axes.set(xlabel="σ(preference)", ylabel=f"Positive by {results.evidence.choices.reference_name}")
        axes.set_title(title, loc="left", fontsize="medium")
        axes.figure.legend(loc="outside lower center", fontsize="small")
    return chart


def roc_chart(results: Results, finding: str) -> Chart:
    """Each model's curve, and its drafts as a dot with their intervals."""
    title, curves = results.evidence.vocabulary.name(finding), results.curves(finding)
    with drawing(f"ROC: {title}", width=4.0, height=3.7 + 0.18 * len(curves)) as (chart, axes):
        axes.plot([1, 0], [0, 1], ":", color="#aab3bf")
        for index, (name, points) in enumerate(zip(results.lineup.names, curves, strict=True)):
            colour, figures = COLOURS[index % len(COLOURS)], results.detection.estimates[index]
            if points:
                axes.plot(*points, color=colour, linewidth=1.3)
            x, y = (np.array(astuple(figures[finding, each])[:3], float) for each in ("specificity", "sensitivity"))
            axes.plot(x[1:], y[[0, 0]], x[[0, 0]], y[1:], color=colour, alpha=0.45)
            axes.plot(x[0], y[0], "o-" if points else "o", color=colour, label=name, markeredgecolor="white", zorder=3)
        axes.set(xlabel="Specificity", ylabel="Sensitivity", xlim=(1.03, -0.03), ylim=(-0.03, 1.03))
        axes.set_title(f"{title}: scores (curve) and drafts (dot)", loc="left", fontsize="medium")
        axes.figure.legend(loc="outside lower center", fontsize="small")
    return chart

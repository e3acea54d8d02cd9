"""The tabs of an evaluation's page. Each computes only what it shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evaluation.charts import Chart
from evaluation.reports.confusion import confusion_tables
from evaluation.reports.evidence import attribute_names
from evaluation.reports.judging import NORMAL_REPORT
from evaluation.reports.metrics.figures import METRICS, scope_name
from evaluation.reports.metrics.sample import AVERAGES
from evaluation.reports.plots import column_chart, reliability_chart, roc_chart
from evaluation.reports.results import Results
from evaluation.reports.tables import Table
from evaluation.reports.verdicts import winner_changes

Query = Mapping[str, Any]


@dataclass(frozen=True)
class Content:
    tables: list[Table]
    charts: list[Chart] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)


def summary(results: Results, query: Query) -> Content:
    targets = results.targets_table()
    charts = [column_chart(results, targets, metric) for metric in ("sensitivity", "specificity")]
    extras = {"verdicts": results.verdicts(), "threshold_verdicts": results.threshold_verdicts}
    return Content([targets, results.averages_table()], charts, extras)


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
    extras = {"finding": finding, "findings": known, "confusions": confusion_tables(results.evidence, finding)}
    return Content([results.errors_table()], extras=extras)


def subtypes(results: Results, query: Query) -> Content:
    table = results.subtypes_table()
    if not table.groups:
        return Content([])
    latest = results.subtypes.estimates[-1]
    rows = [(each, count, latest[each.slug, "sensitivity"]) for each, count in results.frequent_subtypes.items()]
    extras = {"subtypes": rows, "latest": results.lineup.names[-1]}
    return Content([table], [column_chart(results, table, "sensitivity")], extras)


def subgroups(results: Results, query: Query) -> Content:
    attributes = attribute_names(results.evidence.studies)
    scopes = {each: scope_name(each, results.evidence.vocabulary) for each in (*AVERAGES, *results.sample.findings)}
    by, scope = _picked(query, "by", attributes), _picked(query, "scope", list(scopes))
    table = results.subgroups_table(by, scope)
    extras = {"by": by, "attributes": attributes, "scope": scope, "scopes": scopes.items()}
    charts = [column_chart(results, table, metric) for metric in ("sensitivity", "specificity") if table.groups]
    return Content([table], charts, extras)


def calibration(results: Results, query: Query) -> Content:
    charts = [reliability_chart(results, finding) for finding in results.findings_with_preferences()]
    return Content([results.calibration_table()], charts)


def text(results: Results, query: Query) -> Content:
    missing = results.evidence.evaluation.missing_scorers
    unavailable = [(METRICS[metric].name, missing[metric]) for metric in METRICS if metric in missing]
    return Content(results.text_tables(), extras={"unavailable": unavailable, "floor": NORMAL_REPORT})


TABS: dict[str, Callable[[Results, Query], Content]] = {
    tab.__name__: tab
    for tab in (summary, thresholds, references, findings, errors, subtypes, subgroups, calibration, text)
}


def _picked(query: Query, name: str, options: Sequence[str]) -> str:
    return str(query[name]) if query.get(name) in options else options[0]

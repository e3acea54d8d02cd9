"""The charts of an evaluation."""

from dataclasses import astuple

import numpy as np

from evaluation.charts import COLOURS, Chart, drawing, interval_chart
from evaluation.reports.metrics.figures import METRICS
from evaluation.reports.metrics.preferences import reliability
from evaluation.reports.results import Results
from evaluation.reports.tables import Table


def column_chart(results: Results, table: Table, metric: str, against: str = "") -> Chart:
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

"""An experiment's charts: each figure against the omission rate, and its paired difference from DPO."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes

from evaluation.charts import COLOURS, Chart, drawing, interval_chart
from evaluation.estimates import Estimate
from workflows.experiment.design import AT_RANDOM, START, Arm
from workflows.experiment.models import Experiment
from workflows.experiment.tables import NAMES, OF_DRAFTS, arm_of

METRICS = ("f1", "sensitivity", "specificity")
Rows = list[dict[str, Any]]


def charts_of(experiment: Experiment) -> list[Chart]:
    rows = experiment.results
    if experiment.design.reference_id:
        metrics = (*OF_DRAFTS, "auc")
        series = {arm_of(row).name: [Estimate(**row[metric]) for metric in metrics] for row in rows}
        axis = f"Against {experiment.method['reference']}"
        return [interval_chart("Real omissions", [NAMES[metric] for metric in metrics], series, axis)]
    charts = [_against_rate("Against the omission rate", rows, differences=False)]
    if any("from_dpo" in row for row in rows):
        charts.append(_against_rate("Paired difference from DPO", rows, differences=True))
    return charts


def _against_rate(description: str, rows: Rows, differences: bool) -> Chart:
    series: dict[Arm, Rows] = defaultdict(list)
    for row in rows:
        if row["method"] != START:
            series[replace(arm_of(row), rate=None)].append(row)
    rates = sorted({100 * row["rate"] for row in rows if row["rate"] is not None})
    with drawing(description, width=10, height=3.3, panels=len(METRICS)) as (chart, first):
        for metric, axes in zip(METRICS, first.figure.axes, strict=True):
            level, name = (0, "DPO") if differences else (rows[0][metric]["value"], "Starting model")
            axes.axhline(level, color="#5b6673", linestyle=":", linewidth=1, label=name)
            for index, (arm, own) in enumerate(series.items()):
                # Side by side, so that no interval hides another.
                shift = (index - (len(series) - 1) / 2) * 0.012 * max(10, rates[-1] - rates[0])
                figures = [(row["rate"], row.get("from_dpo") if differences else row) for row in own]
                points = [(100 * rate + shift, Estimate(**each[metric])) for rate, each in figures if each]
                _draw(axes, arm, points, COLOURS[index % len(COLOURS)])
            axes.set(xlabel="Positive reports that omit the finding, %", xticks=rates)
            axes.set_title(NAMES[metric] + ", minus DPO's" * differences, loc="left", fontsize="medium")
            axes.grid(axis="y")
        first.figure.legend(*first.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return chart


def _draw(axes: Axes, arm: Arm, points: list[tuple[float, Estimate]], colour: str) -> None:
    if points:
        rates, values, lows, highs = zip(*((x, each.value, each.low, each.high) for x, each in points), strict=True)
        style, name = ("o-", arm.name) if arm.removal == AT_RANDOM else ("s--", f"{arm.name}, mostly mild")
        axes.plot(rates, values, style, color=colour, label=name, markersize=4.5, linewidth=1.4)
        axes.vlines(rates, lows, highs, colour, alpha=0.55)

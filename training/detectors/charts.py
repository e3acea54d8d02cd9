from typing import Any

from matplotlib.ticker import PercentFormatter

from evaluation.charts import COLOURS, Chart, drawing
from inference.detectors.models import DetectorCalibration
from inference.detectors.operating_points import Point, points_of, present_point

CHANCE: dict[str, Any] = {"color": "#aab3bf", "linewidth": 1, "linestyle": "--"}


def roc_chart(calibration: DetectorCalibration, tried: Point) -> Chart:
    points, present = points_of(calibration), present_point(calibration)
    alarms = [1 - point.specificity for point in points]
    with drawing("ROC curve, with the operating point", width=4.4, height=3.5) as (chart, axes):
        axes.plot([0, 1], [0, 1], **CHANCE)
        lows, highs = zip(*(point.intervals["sensitivity"] for point in points), strict=True)
        axes.fill_between(alarms, lows, highs, color=COLOURS[0], alpha=0.15, linewidth=0, label="95% interval")
        axes.plot([1, *alarms, 0], [1, *(point.sensitivity for point in points), 0], color=COLOURS[0])
        axes.plot(1 - present.specificity, present.sensitivity, "o", color="black", label="Operating point")
        if tried != present:
            axes.plot(1 - tried.specificity, tried.sensitivity, "D", color=COLOURS[1], label="Not set yet")
        axes.set(xlabel="False alarms (1 − specificity)", ylabel="Sensitivity", xlim=(-0.02, 1), ylim=(0, 1.02))
        axes.legend(loc="lower right")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    return chart


def reliability_chart(calibration: DetectorCalibration) -> Chart:
    bins = calibration.curves["reliability"]
    expected = [each["expected"] for each in bins]
    value, low, high = ([each["observed"][key] for each in bins] for key in ("value", "low", "high"))
    reach = min(1, 1.1 * max(*expected, *high))
    with drawing("Reliability curve", width=4.4, height=3.5) as (chart, axes):
        axes.plot([0, reach], [0, reach], **CHANCE)
        axes.vlines(expected, low, high, color=COLOURS[0], linewidth=1)
        axes.plot(expected, value, "o-", color=COLOURS[0], markersize=4)
        axes.set(xlabel="The detector's probability", ylabel="Studies with the finding")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return chart

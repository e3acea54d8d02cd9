"""Charts, drawn on the server as SVG. `{% chart %}` shows one with its download link."""

import io
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from evaluation.estimates import Estimate

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b6673", "#000000")
STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # Names are users' text, dollar signs included.
    "font.size": 9.5,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab3bf",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
}
_style_lock = threading.Lock()  # Matplotlib's style is global, and the web server has threads.


@dataclass
class Chart:
    description: str
    svg: str = ""


@contextmanager
def drawing(description: str, width: float = 6.4, height: float = 3.2, panels: int = 1) -> Iterator[tuple[Chart, Axes]]:
    """Axes in Overread's style, the first of `panels` in a row. The chart holds their SVG once the block ends."""
    chart, svg = Chart(description), io.StringIO()
    with _style_lock, rc_context(STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield chart, figure.subplots(ncols=panels, squeeze=False)[0, 0]
        figure.savefig(svg, format="svg", metadata={"Date": None})
    chart.svg = svg.getvalue()


def interval_chart(description: str, rows: Sequence[str], series: Mapping[str, Sequence[Estimate]], axis: str) -> Chart:
    """A dot and its interval for each row and series."""
    with drawing(description, height=1.0 + len(rows) * (0.14 + 0.14 * len(series))) as (chart, axes):
        for index, (name, estimates) in enumerate(series.items()):
            colour, offset = COLOURS[index % len(COLOURS)], (index - (len(series) - 1) / 2) * 0.6 / len(series)
            axes.plot([], [], "o", color=colour, label=name)
            for row, estimate in enumerate(estimates):
                if estimate.value is not None:
                    axes.plot(estimate.value, row + offset, "o", color=colour, markersize=5)
                if estimate.low is not None and estimate.high is not None:
                    axes.hlines(row + offset, estimate.low, estimate.high, color=colour)
        axes.set_yticks(range(len(rows)), rows)
        axes.set(xlabel=axis, ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x")
        if len(series) > 1:
            axes.figure.legend(loc="outside upper center", ncols=min(3, len(series)))
    return chart


def line_chart(description: str, series: Mapping[str, Sequence[tuple[float, float]]], x_axis: str) -> Chart:
    with drawing(description, width=4.6, height=2.6) as (chart, axes):
        for name, points in series.items():
            axes.plot(*zip(*points, strict=True), label=name, linewidth=1.4, marker="o" if len(points) < 12 else "")
        axes.set(xlabel=x_axis, xlim=(0, None))
        axes.set_title(description, loc="left", fontsize="medium")
        axes.grid(axis="y")
        if len(series) > 1:
            axes.legend(fontsize="small")
    return chart

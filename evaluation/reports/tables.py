"""Tables of figures: metrics across, and down the side a line for each model and each paired difference."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from evaluation.estimates import Estimate
from evaluation.reports.metrics.comparison import BETTER, UNSETTLED, WORSE, Comparison, outcome
from evaluation.reports.metrics.figures import Metric, metric_named, scope_name
from studies.findings import Vocabulary
from studies.tables.writing import csv_text
from usecases.commands import text_table

MOST_NAMED = 2
LATEX_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    "σ": r"$\sigma$",
}


@dataclass(frozen=True)
class Cell:
    estimate: Estimate
    outcome: str = ""


@dataclass(frozen=True)
class Line:
    name: str
    cells: list[Cell]
    leaked: bool
    baseline: str = ""
    """Set on the line of a difference."""

    @property
    def full_name(self) -> str:
        return f"{self.name} − {self.baseline}" if self.baseline else self.name


@dataclass(frozen=True)
class Group:
    name: str
    detail: str
    lines: list[Line]
    reference: str = ""
    """Set where the group is a reference, which the page can switch to."""

    @property
    def gap(self) -> Estimate | None:
        """The one reason why nothing in the group is defined, if there is one."""
        estimates = {cell.estimate for line in self.lines for cell in line.cells}
        return next(iter(estimates)) if len(estimates) == 1 and all(each.value is None for each in estimates) else None


@dataclass(frozen=True)
class MetricTable:
    slug: str
    title: str
    heading: str
    metrics: Sequence[str]
    groups: list[Group]
    caption: str

    @property
    def columns(self) -> list[Metric]:
        return [metric_named(metric) for metric in self.metrics]

    def lines(self) -> Iterator[tuple[Group, Line]]:
        return ((group, line) for group in self.groups for line in group.lines)

    def differences_in_words(self) -> list[str]:
        """For each model, the figures in which it differs from the baseline."""
        found: dict[tuple[str, str], dict[str, dict[str, list[str]]]] = defaultdict(lambda: defaultdict(dict))
        for group, line in self.lines():
            for metric, cell in zip(self.columns, line.cells, strict=True) if line.baseline else ():
                found[line.name, line.baseline][cell.outcome].setdefault(metric.in_a_sentence, []).append(group.name)
        sentences = []
        for (model, baseline), outcomes in found.items():
            if parts := [f"{word} in {self._listed(outcomes[word])}" for word in (BETTER, WORSE) if word in outcomes]:
                rest = " No other difference is shown." if UNSETTLED in outcomes else ""
                sentences.append(f"Compared with {baseline}, {model} is {', but '.join(parts)}.{rest}")
            elif UNSETTLED in outcomes:
                sentences.append(f"No figure here shows a difference between {model} and {baseline}.")
        return sentences

    def _listed(self, groups_by_metric: dict[str, list[str]]) -> str:
        parts = [metric + self._where(names) for metric, names in groups_by_metric.items()]
        return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))

    def _where(self, names: list[str]) -> str:
        if len(names) == len(self.groups):
            return " (throughout)" if len(names) > 1 else ""
        return f" ({', '.join(names)})" if len(names) <= MOST_NAMED else f" ({len(names)} rows)"

    def as_json(self) -> dict[str, dict[str, dict[str, Any]]]:
        """{group: {line: {metric: estimate}}}"""
        return {
            group.name: {
                line.full_name: {
                    metric: cell.estimate.as_json() for metric, cell in zip(self.metrics, line.cells, strict=True)
                }
                for line in group.lines
            }
            for group in self.groups
        }

    def as_text(self) -> str:
        rows = (
            [group.name if line is group.lines[0] else "", line.full_name, *(cell.estimate for cell in line.cells)]
            for group, line in self.lines()
        )
        return text_table([self.heading, "Model", *(metric.name for metric in self.columns)], rows)

    def as_csv(self) -> str:
        header = [self.heading, "Model", "Metric", "Value", "Low", "High", "Undefined because", "Leaked", "Conditions"]
        rows = (
            [group.name, line.full_name, metric.name, *vars(cell.estimate).values(), line.leaked, self.caption]
            for group, line in self.lines()
            for metric, cell in zip(self.columns, line.cells, strict=True)
        )
        return csv_text(header, rows)

    def as_latex(self) -> str:
        """Needs the package booktabs."""
        body = []
        for group in self.groups:
            body.append(r"\midrule")
            for line in group.lines:
                name = group.name if line is group.lines[0] else ""
                body.append(_latex_row([name, line.full_name, *(str(cell.estimate) for cell in line.cells)]))
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{_latex(f'{self.title}, with 95% intervals. {self.caption}')}}}",
                rf"\begin{{tabular}}{{ll{'r' * len(self.metrics)}}}",
                r"\toprule",
                _latex_row([self.heading, "Model", *(metric.name for metric in self.columns)]),
                *body,
                r"\bottomrule",
                r"\end{tabular}",
                "\\end{table}\n",
            ]
        )


@dataclass(frozen=True)
class Lineup:
    """The models of a table, the baseline first."""

    names: Sequence[str]
    leaked: Sequence[bool]
    vocabulary: Vocabulary

    def group(self, comparison: Comparison, scope: str, metrics: Sequence[str], detail: str = "") -> Group:
        """A metric that does not exist at this scope, such as a micro average of AUCs, is undefined."""
        absent = Estimate.undefined("not averaged this way")
        lines = [
            Line(name, [Cell(estimates.get((scope, metric), absent)) for metric in metrics], leaked)
            for name, leaked, estimates in zip(self.names, self.leaked, comparison.estimates, strict=True)
        ]
        for name, leaked, differences in zip(self.names[1:], self.leaked[1:], comparison.differences, strict=True):
            estimates = {metric: differences.get((scope, metric), absent) for metric in metrics}
            cells = [Cell(estimate, outcome(metric, estimate)) for metric, estimate in estimates.items()]
            lines.append(Line(name, cells, leaked or self.leaked[0], baseline=self.names[0]))
        return Group(scope_name(scope, self.vocabulary), detail, lines)


def _latex(text: str) -> str:
    return "".join(LATEX_ESCAPES.get(character, character) for character in re.sub(r"\s+", " ", text))


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"

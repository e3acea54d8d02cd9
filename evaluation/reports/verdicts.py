"""Whether two models differ, in words."""

from collections import defaultdict
from dataclasses import dataclass

from evaluation.estimates import Estimate
from evaluation.reports.metrics.comparison import BETTER, UNDEFINED, UNSETTLED, WORSE, outcome
from evaluation.reports.tables import MetricTable

SENTENCES = {
    BETTER: "Against {reference}, {model} is better than {baseline}.",
    WORSE: "Against {reference}, {model} is worse than {baseline}.",
    UNSETTLED: "Against {reference}, no difference is shown between {model} and {baseline}.",
    UNDEFINED: "Against {reference}, {model} and {baseline} cannot be compared.",
}
HEADLINE = ("micro_3", "f1")


@dataclass(frozen=True)
class Verdict:
    """Rests on one figure that was fixed beforehand: among dozens, some interval excludes zero by chance."""

    sentence: str
    outcome: str
    difference: Estimate
    leaked: bool

    @classmethod
    def of(cls, model: str, baseline: str, reference: str, difference: Estimate, leaked: bool) -> "Verdict":
        result = outcome(HEADLINE[1], difference)
        sentence = SENTENCES[result].format(reference=reference, model=model, baseline=baseline)
        return cls(sentence, result, difference, leaked)

    def __str__(self) -> str:
        return f"{self.sentence} Difference in micro F1 over 3 findings: {self.difference}."


def winner_changes(table: MetricTable) -> str:
    """Of a table whose groups are references: which model has the highest F1 under each."""
    column, references = table.metrics.index("f1"), defaultdict(list)
    for group in table.groups:
        scores = {line.name: line.cells[column].estimate.value for line in group.lines if not line.baseline}
        defined = {name: score for name, score in scores.items() if score is not None}
        if len(defined) > 1:
            best = [name for name, score in defined.items() if score == max(defined.values())]
            references[best[0] if len(best) == 1 else "a tie"].append(group.name)
    if sum(map(len, references.values())) < 2:
        return "Whether the winner changes is undefined: that takes two models and two references."
    if len(references) == 1:
        return f"The highest F1 does not change with the reference: {next(iter(references))} under each."
    winners = "; ".join(f"{winner} under {', '.join(names)}" for winner, names in references.items())
    return f"The highest F1 changes with the reference: {winners}."

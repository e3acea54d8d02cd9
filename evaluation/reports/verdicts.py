"""Whether two models differ, in words."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from evaluation.estimates import Estimate
from evaluation.reports.metrics.comparison import BETTER, UNDEFINED, UNSETTLED, WORSE, outcome
from evaluation.reports.metrics.figures import REPORT, Key
from evaluation.reports.tables import MetricTable

MIXED = "mixed"
SENTENCES = {
    BETTER: "Against {reference}, {model} is better than {baseline}.",
    WORSE: "Against {reference}, {model} is worse than {baseline}.",
    UNSETTLED: "Against {reference}, no difference is shown between {model} and {baseline}.",
    MIXED: "Against {reference}, {model} is better than {baseline} in one respect and worse in the other.",
    UNDEFINED: "Against {reference}, {model} and {baseline} cannot be compared.",
}
HEADLINE, SIGNIFICANT = ("micro_3", "f1"), (REPORT, "significant_errors")


@dataclass(frozen=True)
class Verdict:
    """Rests on two figures that were fixed beforehand: among dozens, some interval excludes zero by chance."""

    sentence: str
    outcome: str
    difference: Estimate
    errors: Estimate
    leaked: bool

    @classmethod
    def of(
        cls, model: str, baseline: str, reference: str, differences: Mapping[Key, Estimate], leaked: bool
    ) -> "Verdict":
        result = overall_outcome(differences)
        sentence = SENTENCES[result].format(reference=reference, model=model, baseline=baseline)
        return cls(sentence, result, differences[HEADLINE], differences[SIGNIFICANT], leaked)

    def __str__(self) -> str:
        return (
            f"{self.sentence} Difference in micro F1 over 3 findings: {self.difference}; "
            f"in significant errors per report: {self.errors}."
        )


def overall_outcome(differences: Mapping[Key, Estimate]) -> str:
    """Better is shown to be so in F1 or in significant errors, and not shown to be worse in the other."""
    outcomes = {outcome(key[1], differences[key]) for key in (HEADLINE, SIGNIFICANT)}
    if {BETTER, WORSE} <= outcomes:
        return MIXED
    return next(each for each in (BETTER, WORSE, UNSETTLED, UNDEFINED) if each in outcomes)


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

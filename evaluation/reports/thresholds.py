"""Whether training taught a model to see more, or only to say more: sensitivity at equal specificity, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evaluation.estimates import Estimate
from evaluation.reports.metrics.comparison import BETTER, UNDEFINED, UNSETTLED, WORSE, outcome
from evaluation.reports.metrics.roc import DECIDING, EQUAL_SPECIFICITIES
from inference.models import MadeBy, ReportModel

AGAINST_A_THRESHOLD = {
    BETTER: "{model} did more than move the threshold: at equal specificity it finds more than {rival}.",
    WORSE: "{model} did worse than move the threshold: at equal specificity it finds less than {rival}.",
    UNSETTLED: "{model} is not shown to do more than move the threshold: at equal specificity, no difference from "
    "{rival} is shown.",
    UNDEFINED: "Whether {model} did more than move the threshold of {rival} cannot be told.",
}
AGAINST_GUIDANCE = {
    BETTER: "{model} beats guidance: at equal specificity it finds more than {rival}.",
    WORSE: "{model} loses to guidance: at equal specificity it finds less than {rival}.",
    UNSETTLED: "{model} is not shown to beat guidance: at equal specificity, no difference from {rival} is shown.",
    UNDEFINED: "Whether {model} beats the guidance of {rival} cannot be told.",
}


@dataclass(frozen=True)
class ThresholdVerdict:
    model: str
    rival: str
    rival_is_guided: bool
    difference: Estimate
    """In the mean sensitivity over the target findings that both have scores for."""
    leaked: bool

    specificity = EQUAL_SPECIFICITIES[DECIDING]

    @property
    def outcome(self) -> str:
        return outcome(DECIDING, self.difference)

    @property
    def sentence(self) -> str:
        sentences = AGAINST_GUIDANCE if self.rival_is_guided else AGAINST_A_THRESHOLD
        return sentences[self.outcome].format(model=self.model, rival=self.rival)

    def __str__(self) -> str:
        return (
            f"{self.sentence} Difference in mean sensitivity at a specificity of {self.specificity}: {self.difference}."
        )

    def as_json(self) -> dict[str, object]:
        names = ("model", "rival", "specificity", "outcome", "sentence", "leaked")
        return {name: getattr(self, name) for name in names} | {"difference": self.difference.as_json()}


def contests(models: Sequence[ReportModel]) -> Iterator[tuple[int, int]]:
    """By index: PU-DPO against its start, DPO and guided models. Without PU-DPO, every model against the baseline."""
    contenders = [index for index, model in enumerate(models) if model.method == MadeBy.PU_DPO]
    if not contenders:
        yield from ((index, 0) for index in range(1, len(models)))
    for index in contenders:
        others = {place: model for place, model in enumerate(models) if place != index}
        start = [place for place, model in others.items() if model.pk == models[index].parent_id] or list(others)[:1]
        rest = [place for place, model in others.items() if model.method in (MadeBy.DPO, MadeBy.DR_DPO, MadeBy.GUIDED)]
        yield from ((index, rival) for rival in dict.fromkeys([*start, *rest]))

from dataclasses import dataclass

from evaluation.estimates import Estimate, wilson_interval
from evaluation.references.opinions import Opinions
from evaluation.votes import ABSENT, PRESENT, Uncertain, levels
from studies.models import LabelSet


@dataclass(frozen=True)
class Disagreement:
    """The studies that one reference calls positive, and those of them that another calls negative."""

    finding: str
    positive_in: LabelSet
    negative_in: LabelSet
    positive: list[int]
    disputed: list[int]

    @property
    def share(self) -> Estimate:
        return wilson_interval(len(self.disputed), len(self.positive), "no positives")


def disagreement(
    opinions: Opinions, finding: str, positive_in: LabelSet, negative_in: LabelSet, uncertain: Uncertain
) -> Disagreement:
    """Among the studies that these two share."""
    rows = [opinions.label_sets.index(reference) for reference in (positive_in, negative_in)]
    one, other = levels(opinions.votes[finding][rows], uncertain)
    positive = (one == PRESENT) & (other >= ABSENT)
    ids = (opinions.study_ids[mask].tolist() for mask in (positive, positive & (other == ABSENT)))
    return Disagreement(finding, positive_in, negative_in, *ids)

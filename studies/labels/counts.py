"""How many studies have each label, from the stored counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from studies.counted import LABELS
from studies.counting.counts import Counts
from studies.findings import Label
from studies.models import Blinding, LabelSet, StudyLabels


@dataclass(frozen=True)
class FindingCounts:
    finding: str
    has_opinion: bool
    present: int
    uncertain: int
    absent: int
    unmentioned: int
    scored: int


@dataclass(frozen=True)
class SetCounts:
    label_set: LabelSet
    studies: int
    findings: list[FindingCounts]
    subtypes: Counter[str]

    @property
    def only_scores(self) -> bool:
        labelled = any(each.present or each.absent or each.uncertain for each in self.findings)
        return not labelled and any(each.scored for each in self.findings)


def count_labels(
    label_sets: Sequence[LabelSet], blindings: QuerySet[Blinding], findings: Sequence[str]
) -> list[SetCounts]:
    """Without the studies of these blindings."""
    hidden = StudyLabels.objects.filter(label_set__in=label_sets, study__in=blindings.values("study"))
    by_set = LABELS.of_each(label_sets, without=hidden)
    return [_set_counts(label_set, by_set[label_set.pk], findings) for label_set in label_sets]


def _set_counts(label_set: LabelSet, counts: Counts, findings: Sequence[str]) -> SetCounts:
    per_finding = []
    for finding in findings:
        stated = {label.value: counts["label"][f"{finding} {label}"] for label in Label}
        silent, scored = counts.total - sum(stated.values()), counts["scored"][finding]
        per_finding.append(
            FindingCounts(finding, finding in label_set.findings, **stated, unmentioned=silent, scored=scored)
        )
    return SetCounts(label_set, counts.total, per_finding, counts["subtype"])

"""How many studies have each label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Count, QuerySet

from studies.caching import cached_for_each
from studies.findings import Label
from studies.models import Blinding, LabelSet, StudyLabels

Feature = tuple[str, str]
"""What a row is counted as: a label and its finding, "scored" and a finding, or "subtype" and a slug."""
ROW: Feature = ("row", "")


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
    counts = cached_for_each("labels", label_sets, _counted)
    hidden = StudyLabels.objects.filter(label_set__in=label_sets, study__in=blindings.values("study"))
    for label_set, labels, subtypes, scores in hidden.values_list("label_set", "labels", "subtypes", "scores"):
        counts[label_set] -= Counter([*_features(labels, subtypes), *(("scored", finding) for finding in scores)])
    return [_set_counts(label_set, counts[label_set.pk], findings) for label_set in label_sets]


def sizes_of(label_sets: Iterable[LabelSet]) -> dict[int, int]:
    """How many studies each has, by its id."""
    return cached_for_each("size", label_sets, lambda label_set: label_set.rows.count())


def _counted(label_set: LabelSet) -> Counter[Feature]:
    counts = Counter[Feature]()
    for labels, subtypes, number in label_set.rows.values_list("labels", "subtypes").annotate(number=Count("*")):
        for feature in _features(labels, subtypes):
            counts[feature] += number
    scored = label_set.rows.exclude(scores={}).values_list("scores", flat=True)
    return counts + Counter(("scored", finding) for scores in scored.iterator() for finding in scores)


def _features(labels: dict[str, str], subtypes: list[str]) -> list[Feature]:
    return [ROW, *((label, finding) for finding, label in labels.items()), *(("subtype", slug) for slug in subtypes)]


def _set_counts(label_set: LabelSet, counts: Counter[Feature], findings: Sequence[str]) -> SetCounts:
    per_finding = []
    for finding in findings:
        stated = {label.value: counts[label.value, finding] for label in Label}
        silent, scored = counts[ROW] - sum(stated.values()), counts["scored", finding]
        per_finding.append(
            FindingCounts(finding, finding in label_set.findings, **stated, unmentioned=silent, scored=scored)
        )
    subtypes = Counter({slug: number for (what, slug), number in sorted(counts.items()) if what == "subtype"})
    return SetCounts(label_set, counts[ROW], per_finding, subtypes)

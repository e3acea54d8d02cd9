"""Omission and hidden rates of a dataset's reports, by finding and within severities or subgroups."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import QuerySet

from errors import UserError
from evaluation.bootstrap import Resamples
from evaluation.estimates import Estimate
from evaluation.references.opinions import Opinions, read_opinions
from evaluation.references.rates import Omissions, classify, count_omissions
from evaluation.votes import ABSENT, PRESENT, Mask, Uncertain, levels
from studies.datasets.models import STUDY_ATTRIBUTES, StudyQuerySet
from studies.models import LabelSet, Study
from studies.splits import Split

SEVERITY = "severity"
MOST_GROUPS = 12


@dataclass(frozen=True)
class OmissionRow:
    finding: str
    group: str
    """Empty for all studies."""
    figures: Omissions


class OmissionTable:
    """`by` is severity, or an attribute of studies. `uncertain` is the policy for the reference's labels."""

    def __init__(
        self,
        reports: LabelSet,
        reference: LabelSet,
        studies: QuerySet[Study] | None = None,
        uncertain: Uncertain = Uncertain.NEGATIVE,
        by: str = "",
        findings: Iterable[str] = (),
    ) -> None:
        self.reports, self.reference, self.uncertain, self.by = reports, reference, uncertain, by
        self.studies = studies
        self.opinions = read_opinions([reference, reports], studies, findings, to_compare=True)
        self._subgroups = _subgroups(self.opinions, by) if by not in ("", SEVERITY) else {}

    def rows(self) -> list[OmissionRow]:
        opinions, shared = self.opinions, self.opinions.shared
        stratified = None
        if opinions.is_stratified:
            stratified = Resamples(opinions.patients[shared], opinions.weights[shared], opinions.strata[shared])
        return [
            OmissionRow(finding, group, self._figures({name: m[shared] for name, m in masks.items()}, stratified))
            for finding in opinions.findings
            for group, masks in self._groups(finding)
        ]

    def study_ids(self, finding: str, group: str, count: str) -> list[int]:
        masks = dict(self._groups(finding)).get(group)
        return self.opinions.study_ids[masks[count]].tolist() if masks else []

    def _figures(self, masks: dict[str, Mask], stratified: Resamples | None) -> Omissions:
        """Of a chosen sample only the counts stand, and how often its silent reports were wrong."""
        if not (self.reference.chosen_sample or self.reports.chosen_sample):
            return count_omissions(masks, stratified)
        withheld = Estimate.undefined("in a chosen sample")
        return replace(count_omissions(masks), omission_rate=withheld, hidden_rate=withheld)

    def _groups(self, finding: str) -> Iterator[tuple[str, dict[str, Mask]]]:
        reference, report = self.opinions.votes[finding]
        truth, shared = levels(reference, self.uncertain), self.opinions.shared
        positive, negative = truth == PRESENT, truth == ABSENT
        yield "", classify(report, positive, negative, shared)
        for group, members in self._subgroups.items():
            yield group, classify(report, positive, negative, shared & members)
        if self.by == SEVERITY:
            # Only positives have a severity, so the grades' hidden rates add up to the finding's.
            names = self.opinions.grade_names(finding)
            for grade in (*range(1, len(names)), 0):
                if (graded := positive & shared & (self.opinions.grades[finding][0] == grade)).any():
                    yield names[grade] or "not graded", classify(report, graded, np.zeros_like(negative), shared)


def reference_studies(reference: LabelSet) -> StudyQuerySet:
    """Those that a hidden rate for training may see: all outside the test split, or all if it has no others."""
    read = Study.objects.filter(pk__in=reference.rows.values("study"))
    outside = read.exclude(split=Split.TEST)
    return outside if outside.exists() else read


def _subgroups(opinions: Opinions, attribute: str) -> dict[str, Mask]:
    """The rarest values are pooled, so that a column of free text cannot make a row of each study."""
    labelled = Study.objects.filter(labels__label_set=opinions.label_sets[0])
    if attribute not in STUDY_ATTRIBUTES and not labelled.filter(attributes__has_key=attribute).exists():
        known = ", ".join((SEVERITY, *STUDY_ATTRIBUTES))
        raise UserError(f"These studies have no attribute {attribute!r}. Choose {known} or an imported column.")
    value_of = {study.pk: study.attribute(attribute) for study in labelled.only(*STUDY_ATTRIBUTES, "attributes")}
    values = np.array([value_of.get(pk, "") for pk in opinions.study_ids.tolist()], dtype=object)
    commonest = [value for value, _ in Counter(values[opinions.shared]).most_common(MOST_GROUPS)]
    groups = {value: values == value for value in sorted(commonest, key=_in_natural_order)}
    rest = opinions.shared & ~np.any([*groups.values()], axis=0)
    return groups | ({"all others": rest} if rest.any() else {})


def _in_natural_order(value: str) -> tuple[int, str]:
    """The age band 100–119 follows 80–99."""
    return (len(value) if value[:1].isdigit() else 1000), value

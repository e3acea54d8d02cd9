"""What is compared. Every array has one row per study; those of labels and preferences have one column per finding."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evaluation.bootstrap import Resamples
from evaluation.votes import ABSENT, NO_OPINION, PRESENT, UNCERTAIN, UNMENTIONED, VOTE_OF, Mask, Votes
from studies.findings import BUILT_IN, CHEXPERT_FINDINGS, STATING, TARGET_FINDINGS, Label, Subtype, Vocabulary

AVERAGES = {
    "micro_3": TARGET_FINDINGS,
    "macro_3": TARGET_FINDINGS,
    "micro_14": CHEXPERT_FINDINGS,
    "macro_14": CHEXPERT_FINDINGS,
}

Values = NDArray[np.float64]


class UncertainPolicy(StrEnum):
    POSITIVE = "positive"
    NEGATIVE = "negative"
    EXCLUDE = "exclude"


class Unmentioned(StrEnum):
    NEGATIVE = "negative"
    EXCLUDE = "exclude"


@dataclass(frozen=True)
class Policy:
    """How four kinds of label become two. Only the reference's label can leave a study out."""

    uncertain: str = UncertainPolicy.POSITIVE
    unmentioned: str = Unmentioned.NEGATIVE

    def positive(self, reference: Votes) -> Mask:
        return (reference == PRESENT) | (reference == UNCERTAIN) & (self.uncertain == UncertainPolicy.POSITIVE)

    def negative(self, reference: Votes) -> Mask:
        return (
            (reference == ABSENT)
            | (reference == UNCERTAIN) & (self.uncertain == UncertainPolicy.NEGATIVE)
            | (reference == UNMENTIONED) & (self.unmentioned == Unmentioned.NEGATIVE)
        )

    def states(self, draft: Votes) -> Mask:
        return (draft == PRESENT) | (draft == UNCERTAIN) & (self.uncertain != UncertainPolicy.NEGATIVE)

    def denies(self, draft: Votes) -> Mask:
        return (draft > UNMENTIONED) & ~self.states(draft)

    @property
    def stating(self) -> tuple[Label, ...]:
        """The labels with which a draft states a finding."""
        return (Label.PRESENT,) if self.uncertain == UncertainPolicy.NEGATIVE else STATING

    @property
    def affirming(self) -> tuple[Label, ...]:
        """Those with which the reference has it."""
        return STATING if self.uncertain == UncertainPolicy.POSITIVE else (Label.PRESENT,)

    def is_negative(self, label: str | None) -> bool:
        return bool(self.negative(np.array(VOTE_OF.get(label or "", UNMENTIONED))))

    def __str__(self) -> str:
        words = {"positive": "counts as present", "negative": "counts as absent", "exclude": "is left out"}
        return f"uncertain {words[self.uncertain]}, unmentioned {words[self.unmentioned]}"


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """The studies, and what the reference and the reports say of them."""

    patients: NDArray[np.int64]
    reference: Votes
    reports: Votes
    policy: Policy = field(default_factory=Policy)
    subtypes: Mapping[Subtype, Mask] = field(default_factory=dict)
    weights: Values | None = None
    strata: NDArray[np.int64] | None = None
    findings: tuple[str, ...] = CHEXPERT_FINDINGS
    """Those of the columns, here and in each model's output."""
    claims: NDArray[np.object_] | None = None
    """The reference's `Claims`, for counting errors."""
    vocabulary: Vocabulary = BUILT_IN

    def columns_of(self, scope: str) -> list[int]:
        """Of a finding, a subtype or one of AVERAGES."""
        return [self.findings.index(finding) for finding in AVERAGES.get(scope) or [scope.partition("/")[0]]]

    @cached_property
    def resamples(self) -> Resamples:
        return Resamples(self.patients, self.weights, self.strata)

    @cached_property
    def positive(self) -> Mask:
        return self.policy.positive(self.reference)

    @cached_property
    def negative(self) -> Mask:
        return self.policy.negative(self.reference)

    @property
    def in_reference(self) -> Mask:
        return np.asarray((self.reference != NO_OPINION).any(axis=1))

    @cached_property
    def covered(self) -> Mask:
        """The findings that the reference has an opinion on."""
        return np.asarray((self.reference != NO_OPINION).any(axis=0))

    def subset(self, kept: Mask) -> "EvaluationSet":
        return EvaluationSet(
            self.patients[kept],
            self.reference[kept],
            self.reports[kept],
            self.policy,
            {subtype: members[kept] for subtype, members in self.subtypes.items()},
            None if self.weights is None else self.weights[kept],
            None if self.strata is None else self.strata[kept],
            self.findings,
            None if self.claims is None else self.claims[kept],
            self.vocabulary,
        )


@dataclass(frozen=True, eq=False)
class Output:
    """What one model gave. An empty draft mentions nothing, an unlabelled one has no opinion, and a gap is NaN."""

    labels: Votes
    preferences: Values
    scores: Mapping[str, Values] = field(default_factory=dict)
    if_no_drafts: str = "no drafts"
    claims: NDArray[np.object_] | None = None

    @property
    def drafted(self) -> Mask:
        return np.asarray((self.labels != NO_OPINION).any(axis=1))

    def subset(self, kept: Mask) -> "Output":
        scores = {name: values[kept] for name, values in self.scores.items()}
        claims = None if self.claims is None else self.claims[kept]
        return Output(self.labels[kept], self.preferences[kept], scores, self.if_no_drafts, claims)

    def shared_with(self, other: "Output") -> "Output":
        """Without what the other lacks, so that a difference is about the same studies."""
        lost_drafts = self.drafted & ~other.drafted
        lost_preferences = ~np.isnan(self.preferences) & np.isnan(other.preferences)
        if not (lost_drafts.any() or lost_preferences.any()):
            return self
        scores = {name: values.copy() for name, values in self.scores.items()}
        for values in scores.values():
            values[lost_drafts] = np.nan
        return replace(
            self,
            labels=np.where(lost_drafts[:, None], NO_OPINION, self.labels).astype(np.int8),
            preferences=np.where(lost_preferences, np.nan, self.preferences),
            scores=scores,
        )

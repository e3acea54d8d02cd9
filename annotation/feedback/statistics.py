"""What clinicians made of each model's drafts. The database does the counting, in four queries."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.db.models.functions import Ceil

from annotation.feedback.models import Change
from annotation.review.models import Decision, Outcome, Rejection, SignedReport
from evaluation.estimates import Estimate, wilson_interval
from studies.findings import FINDINGS
from studies.models import Study

FATES = (Outcome.UNCHANGED.value, Outcome.EDITED.value, Outcome.REJECTED.value)
Share = tuple[str, int, Estimate]


@dataclass
class Reception:
    """Of one model's drafts, or of studies that had none. Simulated reports have a reception of their own."""

    model_id: int | None
    simulated: bool
    fates: Counter[str] = field(default_factory=Counter)
    seconds: Counter[int] = field(default_factory=Counter)
    signed: int = 0
    changes: dict[bool, Counter[str]] = field(default_factory=lambda: {True: Counter(), False: Counter()})
    suggestions: dict[str, Counter[bool]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def drafts(self) -> int:
        """Those that were signed or rejected."""
        return self.fates.total()

    def shares(self) -> list[Share]:
        return [(fate, self.fates[fate], wilson_interval(self.fates[fate], self.drafts, "no drafts")) for fate in FATES]

    def added(self) -> list[Share]:
        return self._commonest(self.changes[True])

    def removed(self) -> list[Share]:
        return self._commonest(self.changes[False])

    def accepted(self) -> list[tuple[str, int, int, Estimate]]:
        """For each suggested finding, how often it was accepted and dismissed, and the share accepted."""
        counts = ((finding, self.suggestions[finding]) for finding in FINDINGS if finding in self.suggestions)
        return [(name, own[True], own[False], wilson_interval(own[True], own.total())) for name, own in counts]

    def median_seconds(self) -> Estimate:
        return median_interval(self.seconds)

    def _commonest(self, counts: Counter[str]) -> list[Share]:
        ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        return [(finding, count, wilson_interval(count, self.signed)) for finding, count in ranked]

    def as_json(self) -> dict[str, Any]:
        def named(shares: list[Share]) -> dict[str, Any]:
            return {name: {"count": count, **share.as_json()} for name, count, share in shares}

        return {
            "simulated": self.simulated,
            "drafts": self.drafts,
            "signed": self.signed,
            **named(self.shares()),
            "median_seconds": self.median_seconds().as_json(),
            "added": named(self.added()),
            "removed": named(self.removed()),
            "suggestions": {
                finding: {"accepted": accepted, "dismissed": dismissed, **share.as_json()}
                for finding, accepted, dismissed, share in self.accepted()
            },
        }


def receptions(dataset_id: int, hidden: QuerySet[Any] | None = None) -> list[Reception]:
    """The newest model first, and reports without a draft last. `hidden` holds the ids of studies to leave out."""
    found: dict[tuple[int | None, bool], Reception] = {}

    def of(model_id: int | None, simulated: bool) -> Reception:
        return found.setdefault((model_id, simulated), Reception(model_id, simulated))

    def counted(rows: QuerySet[Any], study: str, *columns: Any) -> list[tuple[Any, ...]]:
        rows = rows.filter(**{f"{study}__dataset": dataset_id})
        rows = rows if hidden is None else rows.exclude(**{f"{study}__in": hidden})
        return list(rows.values_list(*columns).annotate(number=Count("*")).order_by())

    signed = SignedReport.objects.annotate(whole=Ceil("seconds"))
    for model, simulated, outcome, seconds, number in counted(
        signed, "study", "model", "simulated", "outcome", "whole"
    ):
        reception = of(model, simulated)
        reception.signed += number
        if outcome in (Outcome.UNCHANGED, Outcome.EDITED):
            reception.fates[outcome] += number
        if seconds:
            reception.seconds[int(seconds)] += number
    for model, simulated, number in counted(Rejection.objects.all(), "review__study", "model", "simulated"):
        of(model, simulated).fates[Outcome.REJECTED.value] += number
    columns = ("report__model", "report__simulated", "finding", "added")
    for model, simulated, finding, added, number in counted(Change.objects.all(), "report__study", *columns):
        of(model, simulated).changes[added][finding] += number
    decisions = Decision.objects.annotate(simulated=_is_simulated())
    columns = ("model", "simulated", "finding", "accepted")
    for model, simulated, finding, accepted, number in counted(decisions, "review__study", *columns):
        of(model, simulated).suggestions[finding][accepted] += number
    return sorted(found.values(), key=lambda each: (-(each.model_id or 0), each.simulated))


def _is_simulated() -> Exists:
    """A decision is as simulated as the report that it led to."""
    return Exists(Study.objects.filter(review=OuterRef("review"), signed_report__simulated=True))


def median_interval(counts: Mapping[int, int]) -> Estimate:
    """The median of values that are given with their counts. Its interval is the sign test's, which needs six."""
    from scipy.stats import binom

    if not counts:
        return Estimate.undefined("none was timed")
    values = np.array(sorted(counts))
    ends = np.cumsum([counts[value] for value in values])

    def at(rank: int) -> float:
        return float(values[ends.searchsorted(rank)])

    size = int(ends[-1])
    median, rank = (at((size + 1) // 2) + at(size // 2 + 1)) / 2, int(binom.ppf(0.025, size, 0.5))
    return Estimate(median, at(rank), at(size + 1 - rank)) if rank else Estimate(median)

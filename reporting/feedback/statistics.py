"""What clinicians made of each model's drafts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.db.models.functions import Round

from evaluation.estimates import Estimate, wilson_interval
from reporting.feedback.models import Change
from reporting.review.models import Decision, DraftOutcome, Rejection, SignedReport
from studies.caching import cached_count_by
from studies.findings.store import site_vocabulary
from studies.models import Dataset

FATES = (DraftOutcome.UNCHANGED.value, DraftOutcome.EDITED.value, DraftOutcome.REJECTED.value)
Share = tuple[str, int, Estimate]


@dataclass
class FeedbackStatistics:
    """Of one model's drafts, or of studies that had none. Simulated reports have a statistics of their own."""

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
        counts = ((finding, self.suggestions[finding]) for finding in site_vocabulary().in_order(self.suggestions))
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


def by_model(dataset: Dataset, hidden: QuerySet[Any] | None = None) -> list[FeedbackStatistics]:
    """The newest model first, and reports without a draft last. `hidden` holds the ids of studies to leave out."""
    found: dict[tuple[int | None, bool], FeedbackStatistics] = {}

    def counts(rows: QuerySet[Any], study: str, *columns: Any, via: str = "") -> Iterator[tuple[Any, ...]]:
        """For each group: the statistics that it belongs to, its values in these columns, and its size."""
        own, columns = rows.filter(**{f"{study}__dataset": dataset}), (f"{via}model", f"{via}simulated", *columns)
        groups = cached_count_by(SignedReport, own, *columns, hidden=hidden, study=study)
        for (model, simulated, *values), number in groups.items():
            yield found.setdefault((model, simulated), FeedbackStatistics(model, simulated)), *values, number

    for statistics, outcome, number in counts(SignedReport.objects.all(), "study", "outcome"):
        statistics.signed += number
        if outcome in (DraftOutcome.UNCHANGED, DraftOutcome.EDITED):
            statistics.fates[outcome] = number
    for statistics, seconds, number in counts(SignedReport.objects.filter(seconds__gt=0), "study", Round("seconds")):
        statistics.seconds[int(seconds)] = number
    for statistics, number in counts(Rejection.objects.all(), "review__study"):
        statistics.fates[DraftOutcome.REJECTED.value] = number
    for statistics, finding, added, number in counts(
        Change.objects.all(), "report__study", "finding", "added", via="report__"
    ):
        statistics.changes[added][finding] = number
    for statistics, finding, accepted, number in counts(Decision.objects.all(), "review__study", "finding", "accepted"):
        statistics.suggestions[finding][accepted] = number
    return sorted(found.values(), key=lambda each: (-(each.model_id or 0), each.simulated))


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

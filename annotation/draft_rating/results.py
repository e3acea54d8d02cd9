"""What readers made of two sources' reports, and how far each automatic metric agrees with them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import kendalltau

from annotation.campaigns.models import Assignment
from annotation.draft_rating.models import ORIGINAL, DraftRating, Matchup
from annotation.draft_rating.protocol import PREFERENCE
from evaluation.bootstrap import Resamples, crossed_mean, interval
from evaluation.estimates import Estimate
from evaluation.reports.metrics.figures import metric_named

RESAMPLES = 200


@dataclass(frozen=True)
class Rated:
    """One reader's answers on one case. Each pair is in the order of the sources."""

    reader: int
    matchup: Matchup
    preferred: list[bool]
    errors: list[int]
    """Wrong sentences, and things that are missing."""
    signable: list[bool]


@dataclass(frozen=True)
class MetricAgreement:
    name: str
    with_errors: Estimate
    """Kendall's τ-b with the readers' counts, signed so that higher is better."""
    with_preferences: Estimate


def rated_in(rating: DraftRating) -> list[Rated]:
    read = Assignment.objects.filter(case__campaign=rating, reading__skipped=False).order_by("case", "reader")
    found = []
    for each in read.select_related("reading", "case__matchup"):
        answers, matchup = each.reading.answers if each.reading else {}, each.case.matchup
        letters = [matchup.letter_of(source) for source in (0, 1)]
        missing = [re.findall(r"[^\n;]*\w[^\n;]*", answers.get(f"missing_{letter}", "")) for letter in letters]
        errors = [
            len({*answers.get(f"wrong_{letter}", "").split()}) + len(own)
            for letter, own in zip(letters, missing, strict=True)
        ]
        preferred = [answers[PREFERENCE.name] == letter for letter in letters]
        signable = [answers[f"signable_{letter}"] == "yes" for letter in letters]
        found.append(Rated(each.reader_id, matchup, preferred, errors, signable))
    return found


def mean_over(rated: Sequence[Rated], values: Iterable[float], is_rate: bool = True) -> Estimate:
    cases = [each.matchup.pk for each in rated]
    if not cases:
        return Estimate.undefined("no such reading")
    return interval(
        crossed_mean(list(values), cases, [each.reader for each in rated]), trials=len(set(cases)) * is_rate
    )


def figures_of(rated: Sequence[Rated]) -> dict[str, list[Estimate]]:
    """For each source, and the first less the second."""

    def row(name: str, is_rate: bool) -> list[Estimate]:
        first, second = np.array([getattr(each, name) for each in rated], dtype=float).T
        return [*(mean_over(rated, each, is_rate) for each in (first, second)), mean_over(rated, first - second, False)]

    return {
        "Win rate": row("preferred", True),
        "Could be signed as it is": row("signable", True),
        "Significant errors per report": row("errors", False),
    }


def metrics_ranked(rating: DraftRating, rated: Sequence[Rated]) -> list[MetricAgreement]:
    """The best first. The original is left out: every metric finds it perfect."""
    sources = [index for index, name in enumerate(rating.sources) if name != ORIGINAL]
    rows = []
    for name in dict.fromkeys(name for each in rated for name in each.matchup.scores[0]):
        own = [each for each in rated if all(name in scores for scores in each.matchup.scores)]
        if not own:
            continue
        sign = -1 if metric_named(name).lower_is_better else 1
        scores = sign * np.array([[scores[name] for scores in each.matchup.scores] for each in own])
        chose = [(each, one, other) for each, (one, other) in zip(own, scores, strict=True) if any(each.preferred)]
        alike = (0.5 if one == other else (one > other) == each.preferred[0] for each, one, other in chose)
        preferences = (
            mean_over([each for each, *_ in chose], alike) if sources[1:] else Estimate.undefined("takes two models")
        )
        errors = np.array([each.errors for each in own])
        tau = _tau(own, scores[:, sources], -errors[:, sources])
        rows.append(MetricAgreement("Finding F1" if name == "f1" else metric_named(name).name, tau, preferences))
    return sorted(rows, key=lambda row: -(row.with_errors.value if row.with_errors.value is not None else -2))


def _tau(rated: Sequence[Rated], scores: NDArray[Any], merits: NDArray[Any]) -> Estimate:
    cases = Resamples([each.matchup.pk for each in rated], count=RESAMPLES)
    panel = Resamples([each.reader for each in rated], count=RESAMPLES, seed=1)
    draws = (
        np.repeat(np.arange(len(rated)), (cases.study_weights(row) * panel.study_weights(row)).astype(int))
        for row in range(1 + RESAMPLES)
    )
    taus = [
        kendalltau(scores[rows].ravel(), merits[rows].ravel()).statistic if len(rows) > 1 else np.nan for rows in draws
    ]
    return interval(np.array(taus), "the scores or the counts are all alike")

"""Bands of a detector's score. Reports omit the subtle cases, so SCAR is nearer the truth within a band."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from django.db.models import FloatField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from numpy.typing import NDArray

from inference.detectors.models import Detection
from studies.datasets.models import StudyQuerySet

SCORE_BAND = "score-band"
"""In place of an attribute to stratify by."""
MOST_BANDS = 4
LEAST_SHARE = 0.05
"""Of the stated studies and of the others, in every band: a batch needs pairs of both."""


@dataclass(frozen=True)
class Bands:
    detector_id: int
    cuts: Mapping[str, Sequence[float]]
    """By finding, the scores at which one band ends and the next begins."""

    def names(self, finding: str) -> list[str]:
        """From the lowest score to the highest."""
        count = len(self.cuts[finding]) + 1
        return [f"band {number} of {count}" for number in range(1, count + 1)]

    def name_of(self, finding: str, score: float) -> str:
        return self.names(finding)[bisect(self.cuts[finding], score)]

    def among(self, studies: StudyQuerySet, finding: str) -> dict[str, StudyQuerySet]:
        score = Cast(KeyTextTransform(finding, "scores"), FloatField())
        scored = Detection.objects.current().filter(detector=self.detector_id).annotate(score=score)
        edges = [-1e30, *self.cuts[finding], 1e30]
        return {
            name: studies.filter(pk__in=scored.filter(score__gte=low, score__lt=high).values("study"))
            for name, low, high in zip(self.names(finding), edges, edges[1:], strict=False)
        }

    def as_json(self) -> dict[str, Any]:
        """`Bands(**json)` reads it back."""
        return asdict(self)


def band_cuts(scores: NDArray[np.float64], stated: NDArray[np.bool_]) -> list[float]:
    """Quartiles with both sides weighted alike, as pairs have them. A band with too little of either joins the next."""
    if stated.all() or not stated.any():
        return []
    weights = np.where(stated, 1 / stated.sum(), 1 / (~stated).sum())
    quantiles = np.quantile(scores, np.arange(1, MOST_BANDS) / MOST_BANDS, weights=weights, method="inverted_cdf")
    cuts = [-np.inf]
    for quantile in quantiles[quantiles < scores.max()]:
        below, above = (scores > cuts[-1]) & (scores <= quantile), scores > quantile
        if min(part[side].mean() for part in (below, above) for side in (stated, ~stated)) >= LEAST_SHARE:
            cuts.append(float(quantile + scores[above].min()) / 2)  # Halfway, so that rounding moves no study.
    return cuts[1:]

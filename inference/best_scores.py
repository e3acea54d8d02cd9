"""Whose score to go by for each finding: a detector's or a model's. Whatever needs a score asks here."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import QuerySet

from inference.calibrations import BaseCalibration
from inference.detectors.models import Detection, Detector, DetectorCalibration
from inference.detectors.stored import best_detector
from inference.models import Calibration, Preference, ReportModel
from studies.findings import Subtype
from studies.models import Dataset, Study

Studies = QuerySet[Study] | Collection[int]


@dataclass(frozen=True)
class Score:
    """A score for one finding that showed skill on validation."""

    scorer: Detector | ReportModel
    calibration: BaseCalibration

    @property
    def finding(self) -> str:
        return self.calibration.finding

    @property
    def whose(self) -> str:
        return whose(self.scorer)

    @property
    def detector(self) -> Detector | None:
        return self.scorer if isinstance(self.scorer, Detector) else None

    def stored(self, studies: Studies) -> dict[int, float]:
        """Before calibration, for those of the studies whose present image has it."""
        rows = _rows(self.scorer, studies).values_list("study", "scores")
        return {study: scores[self.finding] for study, scores in rows if self.finding in scores}

    @property
    def proven_auc(self) -> float:
        """The lower end of its interval, so that luck on a few studies counts for little."""
        return float(self.calibration.evidence.get("auc", {}).get("low") or 0)


@dataclass(frozen=True)
class Scored:
    """A score's word on one image."""

    score: Score
    value: float
    """Before calibration."""
    subtype: Subtype

    @property
    def probability(self) -> float:
        return self.score.calibration.probability(self.value)

    @property
    def passes(self) -> bool:
        return self.score.calibration.passes(self.value)


class BestScores:
    def __init__(self, detector: Detector | None = None, model: ReportModel | None = None) -> None:
        self.ranked: dict[str, list[Score]] = {}
        """By finding, the best first. Of two that are as good, the first of `_candidates` is taken."""
        for score in sorted(_candidates(detector, model), key=lambda score: -score.proven_auc):
            self.ranked.setdefault(score.finding, []).append(score)

    @classmethod
    def at_hand(cls, dataset: Dataset, model: ReportModel | None = None) -> "BestScores":
        return cls(best_detector(dataset), model)

    def best(self, finding: str) -> Score | None:
        return next(iter(self.ranked.get(finding, ())), None)

    def of(self, studies: Studies, detectors_only: bool = False) -> dict[int, dict[str, Scored]]:
        """By study and finding, from what is stored. An image that the best has not scored gets the next best's."""

        @cache
        def stored(scorer: Detector | ReportModel) -> list[Detection | Preference]:
            return [*_rows(scorer, studies)]

        found: dict[int, dict[str, Scored]] = {}
        for finding, scores in self.ranked.items():
            for score in reversed(scores):
                for row in stored(score.scorer) if score.detector or not detectors_only else ():
                    if finding in row.scores:
                        subtype = score.calibration.subtype(row.subtypes if isinstance(row, Detection) else {})
                        scored = Scored(score, row.scores[finding], subtype)
                        found.setdefault(row.study_id, {})[finding] = scored
        return found


def thresholds_in_force() -> list[tuple[int, float]]:
    """They change with whatever changes which scores are at hand, or what passes them."""
    tables = (Calibration.objects.all(), DetectorCalibration.objects.filter(detector__finished=True))
    return [row for table in tables for row in table.filter(skilled=True).values_list("pk", "threshold")]


def whose(scorer: Detector | ReportModel) -> str:
    return f"the {'detector' if isinstance(scorer, Detector) else 'model'} {scorer}"


def _rows(scorer: Detector | ReportModel, studies: Studies) -> QuerySet[Any]:
    """Detections or preferences."""
    if isinstance(scorer, Detector):
        return scorer.detections.current().filter(study__in=studies).defer("heat_maps")
    return scorer.preferences.current().filter(study__in=studies)


def _candidates(detector: Detector | None, model: ReportModel | None) -> Iterator[Score]:
    """A guided model's operating points take the place of its detector's, so that nothing contradicts its drafts."""
    own = (
        [Score(_scorer_for(model, each.finding), each) for each in model.calibrations.filter(skilled=True)]
        if model
        else []
    )
    yield from (score for score in own if score.detector)
    if detector:
        guided = {score.finding for score in own if score.detector == detector}
        skilled = detector.calibrations.filter(skilled=True).defer("curves")
        yield from (Score(detector, each) for each in skilled if each.finding not in guided)
    yield from (score for score in own if not score.detector)


def _scorer_for(model: ReportModel, finding: str) -> Detector | ReportModel:
    return model.detector if model.detector and finding in model.detector.lineage["findings"] else model

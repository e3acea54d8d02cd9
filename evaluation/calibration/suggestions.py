"""What a text possibly omits, from stored scores. No model is loaded, so a page may ask at every keystroke."""

from collections.abc import Mapping
from dataclasses import dataclass

from inference.best_scores import BestScores
from inference.models import ReportModel
from studies.findings import STATING
from studies.findings.store import site_vocabulary
from studies.labelers.rules import read_report
from studies.models import Study


@dataclass(frozen=True)
class PossibleOmission:
    finding: str
    probability: float
    against_reports: bool = False
    """The probability was calibrated against reports, which omit findings, so it runs low."""
    whose: str = ""
    """The detector or model that gave the score, in words."""


def states(labels: Mapping[str, str], finding: str) -> bool:
    """A hedge states a finding; a denial does not."""
    return labels.get(finding) in STATING


def as_percent(probability: float) -> str:
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def possibly_omitted(model: ReportModel, study: Study, text: str) -> list[PossibleOmission]:
    """The findings whose best score passes its threshold and that the text does not state, likeliest first."""
    passing = [
        PossibleOmission(finding, each.probability, each.score.calibration.against_reports, each.score.whose)
        for finding, each in BestScores.at_hand(study.dataset, model).of([study.pk]).get(study.pk, {}).items()
        if each.passes
    ]
    labels = read_report(text, vocabulary=site_vocabulary()).labels if passing else {}
    return sorted((each for each in passing if not states(labels, each.finding)), key=lambda each: -each.probability)

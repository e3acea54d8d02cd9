"""What a text possibly omits, from stored preferences. No model is loaded, so a page may ask at every keystroke."""

from collections.abc import Mapping
from dataclasses import dataclass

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


def states(labels: Mapping[str, str], finding: str) -> bool:
    """A hedge states a finding; a denial does not."""
    return labels.get(finding) in STATING


def possibly_omitted(model: ReportModel, study: Study, text: str) -> list[PossibleOmission]:
    """The findings that pass the model's thresholds on this study and that the text does not state, likeliest first."""
    scores = model.preferences.current().filter(study=study).values_list("scores", flat=True).first() or {}
    passing = [
        PossibleOmission(each.finding, probability, each.against_reports)
        for each in model.calibrations.filter(skilled=True, finding__in=scores)
        if (probability := each.probability(scores[each.finding])) > each.threshold
    ]
    labels = read_report(text, vocabulary=site_vocabulary()).labels if passing else {}
    return sorted((each for each in passing if not states(labels, each.finding)), key=lambda each: -each.probability)

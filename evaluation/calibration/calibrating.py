"""Calibrating a model's stored preferences on a dataset's validation split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import transaction

from evaluation.calibration.chances import omission_rate
from evaluation.calibration.platt import Mask, fit_calibration, has_enough
from evaluation.calibration.references import SPECIFICITY, references_to_calibrate_by, validation_studies
from evaluation.calibration.suggestions import states
from evaluation.references.wording import described
from inference.guidance.points import points_stored
from inference.models import Calibration, ReportModel
from studies.findings import STATING, TARGET_FINDINGS, Label
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source


@dataclass(frozen=True)
class CalibrationSet:
    """The validation studies that have both a preference for one finding and a reference's word on it."""

    reference: LabelSet
    studies: np.ndarray
    patients: np.ndarray
    preferences: np.ndarray
    present: Mask
    weights: np.ndarray


def calibrate(
    model: ReportModel,
    dataset: Dataset,
    reference: LabelSet | None = None,
    findings: Sequence[str] = TARGET_FINDINGS,
    specificity: float = SPECIFICITY,
) -> list[Calibration]:
    """Replaces the model's calibration of each finding. The reference is chosen by its size, never by the result."""
    references = references_to_calibrate_by(dataset, reference)
    stored = model.preferences.current().filter(study__in=validation_studies(dataset))
    preferences = dict(stored.values_list("study", "scores"))
    calibrations, patients = [], set()
    for finding in findings:
        samples = [_sample(each, finding, preferences) for each in references if finding in each.findings]
        usable = [each for each in samples if has_enough(each.present, each.patients)] or samples
        calibration = Calibration(model=model, dataset=dataset, finding=finding, specificity=specificity)
        if usable:
            _fit(calibration, usable[0])
            patients.update(usable[0].patients.tolist())
        else:
            calibration.evidence = {"doubt": "no reference has an opinion on it"}
        calibrations.append(calibration)
    with transaction.atomic():
        ReportModel.objects.select_for_update(no_key=True).get(pk=model.pk)
        model.calibrations.filter(finding__in=findings).delete()
        Calibration.objects.bulk_create(calibrations)
        if model.is_guided:
            points_stored(model, patients)
    return calibrations


def _sample(reference: LabelSet, finding: str, preferences: dict[int, dict[str, float]]) -> CalibrationSet:
    """An uncertain reading of the image counts as absent. A report that hedges has stated the finding."""
    positive = (Label.PRESENT,) if reference.source == Source.IMAGE else STATING
    rows = reference.rows.filter(study__in=validation_studies(reference.dataset), outdated=False).order_by("study")
    table = [
        (study, patient, preferences[study][finding], labels.get(finding) in positive, weight)
        for study, patient, labels, weight in rows.values_list("study", "study__patient", "labels", "weight")
        if finding in preferences.get(study, {})
    ]
    studies, patients, scores, present, weights = np.array(table, dtype=float).reshape(-1, 5).T
    return CalibrationSet(reference, studies.astype(int), patients.astype(int), scores, present.astype(bool), weights)


def _fit(calibration: Calibration, sample: CalibrationSet) -> None:
    fit = fit_calibration(sample.preferences, sample.present, sample.patients, calibration.specificity, sample.weights)
    evidence: dict[str, Any] = {
        "auc": fit.auc.as_json(),
        "sensitivity": fit.sensitivity.as_json(),
        "positives": int(sample.present.sum()),
        "negatives": int((~sample.present).sum()),
        "doubt": fit.doubt,
    }
    calibration.slope, calibration.intercept, calibration.threshold = fit.slope, fit.intercept, fit.threshold
    calibration.skilled, calibration.evidence = not fit.doubt, evidence
    calibration.reference = described(sample.reference)
    calibration.against_reports = sample.reference.source != Source.IMAGE
    calibration.omission_rate = None if calibration.against_reports else _omission_rate(sample, calibration.finding)


def _omission_rate(sample: CalibrationSet, finding: str) -> float | None:
    reports = report_label_set(sample.reference.dataset)
    if reports is None or finding not in reports.findings:
        return None
    said = dict(reports.rows.filter(study__in=validation_studies(reports.dataset)).values_list("study", "labels"))
    reported = np.isin(sample.studies, list(said))
    if not (sample.present & reported).any():
        return None
    stated = np.array([states(said[study], finding) for study in sample.studies[reported].tolist()])
    return omission_rate(sample.present[reported], stated, sample.weights[reported])

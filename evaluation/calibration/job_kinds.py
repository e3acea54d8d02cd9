from collections.abc import Sequence
from typing import Any

from errors import UserError
from evaluation.calibration.references import SPECIFICITY, references_to_calibrate_by, validation_studies
from inference.calibrations import BaseCalibration
from inference.drafts import draft_studies, some_of
from inference.models import Calibration, ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS, targets_first
from studies.findings.store import site_vocabulary
from studies.labels.defaults import needs_labelling
from studies.labels.job_kinds import current_labels, plan_labelling
from studies.models import Dataset, LabelSet

MOST_STUDIES = 2000
"""Scored for each reference. Two numbers and a threshold need no more."""


def checked_findings(findings: Sequence[str]) -> list[str]:
    statable = targets_first(site_vocabulary().statable)
    if unknown := [finding for finding in findings if finding not in statable]:
        raise UserError(f"{unknown[0]!r} is nothing that a report can omit. Choose from {', '.join(statable)}.")
    return [finding for finding in statable if finding in findings]


def plan_calibration(
    model: ReportModel,
    dataset: Dataset,
    reference: LabelSet | None = None,
    findings: Sequence[str] = TARGET_FINDINGS,
    specificity: float = SPECIFICITY,
) -> Plan:
    if not 0.5 <= specificity < 1:
        raise UserError(f"A specificity of {specificity:g} is outside [0.5, 1). Write 90% as 0.9.")
    if model.detector:
        raise UserError(
            f"{model} goes by the detector {model.detector}. Calibrate that, or `guide` with a specificity."
        )
    studies = validation_studies(dataset)
    if model.backbone and not studies.with_frontal().exists():
        raise UserError(f"{dataset} has no validation study with a frontal image. Calibrate on another dataset.")
    if not (model.backbone or model.preferences.current().filter(study__in=studies).exists()):
        raise UserError(f"{model} has only drafts that were made elsewhere, and no preferences. Choose another.")
    if not references_to_calibrate_by(dataset, reference) and (reference or not studies.with_report().exists()):
        raise UserError(
            f"{reference or dataset} has no labels or reports of validation studies to calibrate against. "
            "Choose other labels, or another dataset."
        )
    return calibrate_model.plan(
        f"Calibrate {model} on {dataset}",
        model_id=model.pk,
        dataset_id=dataset.pk,
        reference_id=reference.pk if reference else None,
        findings=checked_findings(findings),
        specificity=specificity,
    )


def plan_first_calibration(model: ReportModel, dataset: Dataset, findings: Sequence[str] = TARGET_FINDINGS) -> Plan:
    """With the defaults, on the dataset that the model was trained on if that can be done, else on this one."""
    if model.dataset and model.dataset != dataset and references_to_calibrate_by(model.dataset):
        return plan_calibration(model, model.dataset, findings=findings)
    return plan_calibration(model, dataset, findings=findings)


@job_kind("calibrate", Queue.GPU)
def calibrate_model(
    job: RunningJob, model_id: int, dataset_id: int, reference_id: int | None, findings: list[str], specificity: float
) -> Result:
    from evaluation.calibration.calibrating import calibrate

    model, dataset = ReportModel.objects.get(pk=model_id), Dataset.objects.get(pk=dataset_id)
    reference = current_labels(job, reference_id) if reference_id else None
    if reference is None and needs_labelling(dataset):
        job.stage(plan_labelling(dataset))
    for each in references_to_calibrate_by(dataset, reference) if model.backbone else ():
        studies = validation_studies(dataset).with_frontal().filter(labels__label_set=each)
        draft_studies(job, model, some_of(studies, MOST_STUDIES), findings, drafts=False)
    calibrations = calibrate(model, dataset, reference, findings, specificity)
    skilled = [each for each in calibrations if each.skilled]
    if by_reports := [each for each in skilled if each.against_reports]:
        job.note(f"Calibrated against reports, which omit findings, so probabilities run low: {_names(by_reports)}.")
    return {
        "calibrations": {each.finding: as_json(each) for each in calibrations},
        "summary": f"{model} suggests {_names(skilled)}."
        if skilled
        else f"{model} shows no skill, and suggests nothing.",
        "url": f"{model.get_absolute_url()}#suggestions",
    }


def as_json(calibration: BaseCalibration) -> dict[str, Any]:
    fields = ("skilled", "slope", "intercept", "threshold", "specificity", "omission_rate", "reference")
    return {name: getattr(calibration, name) for name in fields} | dict(calibration.evidence)


def _names(calibrations: Sequence[Calibration]) -> str:
    return site_vocabulary().listed(each.finding for each in calibrations)

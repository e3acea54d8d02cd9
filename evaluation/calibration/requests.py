from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from accounts.models import User
from errors import UserError
from evaluation.calibration.references import SPECIFICITY, references_to_calibrate_by, validation_studies
from inference.calibrations import BaseCalibration
from inference.drafts import draft_studies, some_of
from inference.models import Calibration, ReportModel, active_model
from inference.requests import MODELS
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.access import datasets_for
from studies.findings import TARGET_FINDINGS, targets_first
from studies.findings.store import site_vocabulary, statable_choices
from studies.labels.requests import current_labels, label_if_needed
from studies.models import Dataset, LabelSet
from studies.requests import LABEL_SETS, OnDataset
from usecases.forms import launch_page
from usecases.requests import JobRequest, option

MOST_STUDIES = 2000
"""Scored for each reference. Two numbers and a threshold need no more."""


def checked_findings(findings: Sequence[str]) -> list[str]:
    statable = targets_first(site_vocabulary().statable)
    if unknown := [finding for finding in findings if finding not in statable]:
        raise UserError(f"{unknown[0]!r} is nothing that a report can omit. Choose from {', '.join(statable)}.")
    return [finding for finding in statable if finding in findings]


@launch_page("calibrate", "Evaluation", 30, "Calibrate suggestions", main=("dataset", "model", "specificity"))
class CalibrationRequest(OnDataset, JobRequest):
    """Turn a model's preferences into probabilities on validation, and set the thresholds of “Possibly omitted”."""

    kind, queue = "calibrate", Queue.GPU

    model: ReportModel = option(rows=MODELS, flag="MODEL")
    specificity: float = option(
        "Of images without a finding, the share that gets no suggestion of it.", default=SPECIFICITY
    )
    findings: Sequence[str] = option(default=TARGET_FINDINGS, choices=statable_choices)
    reference: LabelSet | None = option(default=None, rows=LABEL_SETS, empty="An image reference, else the reports")

    @classmethod
    def first(cls, model: ReportModel, dataset: Dataset, findings: Sequence[str] = TARGET_FINDINGS) -> Self:
        """With the defaults, on the dataset that the model was trained on if that can be done, else on this one."""
        if model.dataset and model.dataset != dataset and references_to_calibrate_by(model.dataset):
            dataset = model.dataset
        return cls(model=model, dataset=dataset, findings=findings)

    def validate(self, user: User | None) -> Self:
        model, dataset, reference = self.model, self.dataset, self.reference
        if user:
            _refuse_others_calibration(user, model, self.findings)
        if not 0.5 <= self.specificity < 1:
            raise UserError(f"A specificity of {self.specificity:g} is outside [0.5, 1). Write 90% as 0.9.")
        if model.detector:
            raise UserError(
                f"{model} goes by the detector {model.detector}. Calibrate that, or guide it with a specificity."
            )
        studies = validation_studies(dataset)
        if model.has_weights and not studies.with_frontal().exists():
            raise UserError(f"{dataset} has no validation study with a frontal image. Calibrate on another dataset.")
        if not (model.has_weights or model.preferences.current().filter(study__in=studies).exists()):
            raise UserError(f"{model.why_no_weights}, so it has no preferences. Choose another.")
        if not references_to_calibrate_by(dataset, reference) and (reference or not studies.with_report().exists()):
            raise UserError(
                f"{reference or dataset} has no labels or reports of validation studies to calibrate against. "
                "Choose other labels, or another dataset."
            )
        return replace(self, findings=checked_findings(self.findings))

    def title(self) -> str:
        return f"Calibrate {self.model} on {self.dataset}"

    def run(self, job: RunningJob) -> Result:
        from evaluation.calibration.calibrating import calibrate

        model, dataset = self.model, self.dataset
        reference = current_labels(job, self.reference.pk) if self.reference else None
        if reference is None:
            label_if_needed(job, dataset)
        for each in references_to_calibrate_by(dataset, reference) if model.has_weights else ():
            studies = validation_studies(dataset).with_frontal().filter(labels__label_set=each)
            draft_studies(job, model, some_of(studies, MOST_STUDIES), self.findings, drafts=False)
        calibrations = calibrate(model, dataset, reference, self.findings, self.specificity)
        skilled = [each for each in calibrations if each.skilled]
        if by_reports := [each for each in skilled if each.against_reports]:
            job.note(
                f"Calibrated against reports, which omit findings, so probabilities run low: {_names(by_reports)}."
            )
        return {
            "calibrations": {each.finding: as_json(each) for each in calibrations},
            "summary": f"{model} suggests {_names(skilled)}."
            if skilled
            else f"{model} shows no skill, and suggests nothing.",
            "url": f"{model.get_absolute_url()}#suggestions",
        }


def as_json(calibration: BaseCalibration) -> dict[str, Any]:
    fields = ("skilled", "slope", "intercept", "threshold", "specificity", "omission_rate", "reference")
    return dict(calibration.evidence) | {name: getattr(calibration, name) for name in fields}


def _names(calibrations: Sequence[Calibration]) -> str:
    return site_vocabulary().listed(each.finding for each in calibrations)


def _refuse_others_calibration(user: User, model: ReportModel, findings: Sequence[str]) -> None:
    """A model without a dataset is shared, and yet has only one calibration for each finding."""
    replaced = model.calibrations.filter(finding__in=findings)
    if model.dataset or not replaced.exists():
        return
    others = Dataset.objects.exclude(pk__in=datasets_for(user).values("pk"))
    is_active_there = any(active_model(each) == model for each in others.filter(activations__model=model))
    if is_active_there or replaced.filter(dataset__in=others).exists():
        raise UserError(
            f"The calibration of {model} serves a dataset that you were not given. "
            "Ask an administrator to replace it, or calibrate a model that was trained on yours."
        )

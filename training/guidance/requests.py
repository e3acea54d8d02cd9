from dataclasses import asdict, replace
from typing import Self

from django.db import transaction

from accounts.models import User
from errors import UserError
from evaluation.calibration.references import SPECIFICITY
from evaluation.calibration.requests import CalibrationRequest, as_json
from inference.detectors.models import Detector
from inference.detectors.operating_points import LEAST_SPECIFICITY, guide_by
from inference.guidance.editing import NO_PHRASES, Phrases
from inference.guidance.points import digest_of
from inference.models import MadeBy, ReportModel
from inference.registry import check_model_name
from inference.requests import DETECTORS, WRITING_MODELS
from jobs.models import Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS
from studies.findings.store import site_vocabulary
from studies.labels.defaults import report_label_set
from studies.labels.requests import label_if_needed
from studies.models import Dataset
from studies.requests import OnDataset
from studies.splits import Split
from training.guidance.phrases import usual_phrases
from usecases.forms import launch_page
from usecases.requests import JobRequest, option


@launch_page("guide", "Training", 40, "Guide a model")
class GuidanceRequest(OnDataset, JobRequest):
    """Make a model whose drafts state the findings that pass their operating points, and not the others."""

    kind = "guide"

    model: ReportModel = option(flag="MODEL", rows=WRITING_MODELS.where(guidance=""))
    detector: Detector | None = option(default=None, rows=DETECTORS, empty="None: the model's own preference")
    specificity: float | None = option(
        "Of the target findings.", default=None, empty="The detector's own operating points, or 0.9"
    )
    name: str = option("Of the guided model. One that is made of the same gets the new operating points.")

    def validate(self, user: User | None) -> Self:
        model = self.model.language_model
        check_model_name(self.name)
        if not model.backbone:
            raise UserError(f"{model} has only drafts that were made elsewhere. Guide a model that writes its own.")
        if self.specificity is not None and not LEAST_SPECIFICITY <= self.specificity < 1:
            raise UserError(
                f"A specificity of {self.specificity:g} is outside [{LEAST_SPECIFICITY}, 1). Write 90% as 0.9."
            )
        if self.detector is None:
            CalibrationRequest(
                model=model, dataset=self.dataset
            ).checked()  # Refuses a dataset that has nothing to calibrate on.
        _made_of_the_same(self.name, model, self.dataset, self.detector)
        return replace(self, model=model)

    def title(self) -> str:
        return f"Guide {self.model} as {self.name}"

    def run(self, job: RunningJob) -> Result:
        parent, dataset, detector = self.model, self.dataset, self.detector
        model = _made_of_the_same(self.name, parent, dataset, detector) or ReportModel(
            name=self.name,
            **parent.inheritance(),
            adapter=parent.adapter,
            parent=parent,
            method=MadeBy.GUIDED,
            dataset=dataset,
            detector=detector,
            guidance=digest_of([]),
            lineage={"phrases": asdict(_phrases(job, [dataset, parent.dataset], detector))},
        )
        with transaction.atomic():
            model.lineage["specificity"] = self.specificity
            model.save(update_fields=["lineage"] if model.pk else None)
            if detector:
                guide_by(detector, model)
        if not detector:
            job.stage(
                CalibrationRequest(model=model, dataset=dataset, specificity=self.specificity or SPECIFICITY).plan()
            )
        return _result(job, model)


def _made_of_the_same(
    name: str, parent: ReportModel, dataset: Dataset, detector: Detector | None
) -> ReportModel | None:
    model = ReportModel.objects.filter(name=name).first()
    if model and not (model.is_guided and (model.parent, model.dataset, model.detector) == (parent, dataset, detector)):
        raise UserError(f"There is another model {name!r} already. Choose another name.")
    return model


def _phrases(job: RunningJob, datasets: list[Dataset | None], detector: Detector | None) -> Phrases:
    """From the first dataset that has training reports."""
    findings = detector.lineage["findings"] if detector else TARGET_FINDINGS
    for dataset in filter(None, datasets):
        if dataset.studies.in_split(Split.TRAIN).with_report().exists():
            label_if_needed(job, dataset)
            if label_set := report_label_set(dataset):
                job.progress("Reading the reports' wording")
                return usual_phrases(label_set, findings, site_vocabulary())
    return NO_PHRASES


def _result(job: RunningJob, model: ReportModel) -> Result:
    vocabulary, calibrations = site_vocabulary(), list(model.calibrations.all())
    guided = [each.finding for each in calibrations if each.skilled]
    if left := [finding for finding in TARGET_FINDINGS if finding not in guided]:
        job.note(
            f"{model} leaves to its language model what validation showed no skill for: {vocabulary.listed(left)}."
        )
    source = f"the detector {model.detector}" if model.detector else "its own calibrated preference"
    return {
        "model": model.name,
        "detector": model.detector.name if model.detector else None,
        "findings": {each.finding: as_json(each) for each in calibrations},
        "summary": f"{model} states {vocabulary.listed(guided) or 'no finding'} by {source}.",
        "url": model.get_absolute_url(),
    }

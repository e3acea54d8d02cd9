from dataclasses import asdict

from django.db import transaction

from errors import UserError
from evaluation.calibration.job_kinds import as_json, plan_calibration
from evaluation.calibration.references import SPECIFICITY
from inference.detectors.models import Detector
from inference.detectors.operating_points import LEAST_SPECIFICITY, guide_by
from inference.guidance.editing import NO_PHRASES, Phrases
from inference.guidance.points import digest_of
from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS
from studies.findings.store import site_vocabulary
from studies.labels.defaults import needs_labelling, report_label_set
from studies.labels.job_kinds import plan_labelling
from studies.models import Dataset
from studies.splits import Split
from training.guidance.phrases import usual_phrases
from training.runs.orders import check_model_name


def plan_guidance(
    name: str, model: ReportModel, dataset: Dataset, detector: Detector | None = None, specificity: float | None = None
) -> Plan:
    """Under the name of a guided model that is made of the same, this moves its operating points."""
    model = model.language_model
    check_model_name(name)
    if not model.backbone:
        raise UserError(f"{model} has only drafts that were made elsewhere. Guide a model that writes its own.")
    if specificity is not None and not LEAST_SPECIFICITY <= specificity < 1:
        raise UserError(f"A specificity of {specificity:g} is outside [{LEAST_SPECIFICITY}, 1). Write 90% as 0.9.")
    if detector is None:
        plan_calibration(model, dataset)  # Refuses a dataset that has nothing to calibrate on.
    _made_of_the_same(name, model, dataset, detector)
    return guide.plan(
        f"Guide {model} as {name}",
        name=name,
        model_id=model.pk,
        dataset_id=dataset.pk,
        detector_id=detector.pk if detector else None,
        specificity=specificity,
    )


@job_kind("guide")
def guide(
    job: RunningJob, name: str, model_id: int, dataset_id: int, detector_id: int | None, specificity: float | None
) -> Result:
    parent, dataset = ReportModel.objects.get(pk=model_id), Dataset.objects.get(pk=dataset_id)
    detector = Detector.objects.get(pk=detector_id) if detector_id else None
    model = _made_of_the_same(name, parent, dataset, detector) or ReportModel(
        name=name,
        backbone=parent.backbone,
        image_size=parent.image_size,
        adapter=parent.adapter,
        parent=parent,
        method="Guided",
        dataset=dataset,
        detector=detector,
        guidance=digest_of([]),
        lineage={"phrases": asdict(_phrases(job, [dataset, parent.dataset], detector))},
    )
    with transaction.atomic():
        model.lineage["specificity"] = specificity
        model.save(update_fields=["lineage"] if model.pk else None)
        if detector:
            guide_by(detector, model)
    if not detector:
        job.stage(plan_calibration(model, dataset, specificity=specificity or SPECIFICITY))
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
            if needs_labelling(dataset):
                job.stage(plan_labelling(dataset))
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

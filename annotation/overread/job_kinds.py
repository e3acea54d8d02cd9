from collections.abc import Sequence

from errors import UserError
from evaluation.calibration.job_kinds import checked_findings, plan_first_calibration
from inference.best_scores import whose
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector, DetectorQuerySet
from inference.detectors.stored import best_detector
from inference.drafts import draft_studies, some_of
from inference.models import ReportModel, active_model
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS
from studies.labels.defaults import needs_labelling, report_label_set
from studies.labels.job_kinds import current_labels, plan_labelling
from studies.models import Dataset, LabelSet, Source


def plan_overread(
    dataset: Dataset,
    model: ReportModel | None = None,
    findings: Sequence[str] = TARGET_FINDINGS,
    reports: LabelSet | None = None,
    split: str = "all",
    limit: int | None = None,
    detector: Detector | None = None,
    usable: DetectorQuerySet | None = None,
) -> Plan:
    """By default each finding goes by the better of the dataset's detector and its active, or else newest, model.

    A dataset with neither goes by the latest of the `usable` detectors, which by default are all.
    """
    if not (model or detector):
        model, detector = active_model(dataset) or dataset.models.first(), best_detector(dataset)
    if not (model or detector):
        detector = (
            (Detector.objects.finished() if usable is None else usable).filter(calibrations__skilled=True).first()
        )
    if not (model or detector):
        raise UserError(f"{dataset} has no model yet, and no detector. Name one, or make one with `train_detector`.")
    if limit is not None and not 1 <= limit <= 10**9:
        raise UserError("The limit must be at least 1. Leave it out to rank every report.")
    if reports and (reports.dataset != dataset or reports.source != Source.REPORT):
        raise UserError(f"{reports} does not label the reports of {dataset}. Choose a label set that does.")
    if not (reports or report_label_set(dataset) or needs_labelling(dataset)):
        raise UserError(f"{dataset} has neither reports nor labels of reports to overread. Import them first.")
    findings = checked_findings(findings)
    if model and (lacking := _uncalibrated(model, detector, findings)):
        plan_first_calibration(model, dataset, lacking)  # Refuses before any job exists.
    return overread.plan(
        f"Overread {dataset} with {' and '.join(str(each) for each in (detector, model) if each)}",
        dataset_id=dataset.pk,
        model_id=model.pk if model else None,
        detector_id=detector.pk if detector else None,
        findings=findings,
        reports_id=reports.pk if reports else None,
        split=split,
        limit=limit,
    )


@job_kind("overread", Queue.GPU)
def overread(
    job: RunningJob,
    dataset_id: int,
    model_id: int | None,
    findings: list[str],
    reports_id: int | None,
    split: str,
    limit: int | None,
    detector_id: int | None = None,
) -> Result:
    from annotation.overread.ranking import make_list, usable_scores

    dataset = Dataset.objects.get(pk=dataset_id)
    model = ReportModel.objects.get(pk=model_id) if model_id else None
    detector = Detector.objects.get(pk=detector_id) if detector_id else None
    if reports_id is None and needs_labelling(dataset):
        job.stage(plan_labelling(dataset))
    if model and (lacking := _uncalibrated(model, detector, findings)):
        job.stage(plan_first_calibration(model, dataset, lacking))
    reports = LabelSet.objects.get(pk=reports_id) if reports_id else report_label_set(dataset)
    assert reports
    reports = current_labels(job, reports.pk)
    scores = usable_scores(job, detector, model, reports, findings)
    studies = some_of(
        dataset.studies.all().in_split(split).with_frontal().filter(labels__label_set=reports, labels__outdated=False),
        limit,
    )
    if not studies.exists():
        raise UserError(f"No study of {dataset} in the split “{split}” has a frontal image and labels in {reports}.")
    for scorer in dict.fromkeys(score.scorer for score in scores):
        if isinstance(scorer, Detector):
            detect_studies(job, scorer, studies)
        elif scorer.backbone:
            draft_studies(
                job, scorer, studies, [each.finding for each in scores if each.scorer == scorer], drafts=False
            )
    made = make_list(job, reports, studies, scores)
    return {
        "list": made.pk,
        "reports": made.size,
        "scorers": {score.finding: score.whose for score in scores},
        "summary": f"Ranked {made.size:,} reports by {' and '.join(map(whose, made.scorers))}.",
        "url": made.get_absolute_url(),
    }


def _uncalibrated(model: ReportModel, detector: Detector | None, findings: Sequence[str]) -> list[str]:
    """Beside a detector, a model competes as it stands."""
    calibrated = set(model.calibrations.values_list("finding", flat=True))
    return [] if detector or model.detector else [finding for finding in findings if finding not in calibrated]

from collections.abc import Sequence

from evaluation.omitted.job_kinds import checked_findings, plan_first_calibration
from inference.drafts import draft_studies, some_of
from inference.models import ReportModel, active_model
from jobs.errors import UserError
from jobs.kinds import Plan, Result, job_kind
from jobs.models import Queue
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
) -> Plan:
    """By default the active model ranks, or else the dataset's newest."""
    if (model := model or active_model(dataset) or dataset.models.first()) is None:
        raise UserError(f"{dataset} has no model yet. Name one, or make one with `pipeline`.")
    if limit is not None and not 1 <= limit <= 10**9:
        raise UserError("The limit must be at least 1. Leave it out to rank every report.")
    if reports and (reports.dataset != dataset or reports.source != Source.REPORT):
        raise UserError(f"{reports} does not label the reports of {dataset}. Choose a label set that does.")
    if not (reports or report_label_set(dataset) or needs_labelling(dataset)):
        raise UserError(f"{dataset} has neither reports nor labels of reports to overread. Import them first.")
    findings = checked_findings(findings)
    if _uncalibrated(model, findings):
        plan_first_calibration(model, dataset, findings)  # Refuses before any job exists.
    return overread.plan(
        f"Overread {dataset} with {model}",
        dataset_id=dataset.pk,
        model_id=model.pk,
        findings=findings,
        reports_id=reports.pk if reports else None,
        split=split,
        limit=limit,
    )


@job_kind("overread", Queue.GPU)
def overread(
    job: RunningJob,
    dataset_id: int,
    model_id: int,
    findings: list[str],
    reports_id: int | None,
    split: str,
    limit: int | None,
) -> Result:
    from annotation.overread.ranking import make_list, skilled_calibrations

    dataset, model = Dataset.objects.get(pk=dataset_id), ReportModel.objects.get(pk=model_id)
    if reports_id is None and needs_labelling(dataset):
        job.stage(plan_labelling(dataset))
    if lacking := _uncalibrated(model, findings):
        job.stage(plan_first_calibration(model, dataset, lacking))
    reports = LabelSet.objects.get(pk=reports_id) if reports_id else report_label_set(dataset)
    assert reports
    reports = current_labels(job, reports.pk)
    calibrations = skilled_calibrations(job, model, reports, findings)
    studies = some_of(
        dataset.studies.all().in_split(split).with_frontal().filter(labels__label_set=reports, labels__outdated=False),
        limit,
    )
    if not studies.exists():
        raise UserError(f"No study of {dataset} in the split “{split}” has a frontal image and labels in {reports}.")
    if model.backbone:
        draft_studies(job, model, studies, [each.finding for each in calibrations], drafts=False)
    made = make_list(job, model, reports, studies, calibrations)
    return {
        "list": made.pk,
        "reports": made.size,
        "summary": f"Ranked {made.size:,} reports.",
        "url": made.get_absolute_url(),
    }


def _uncalibrated(model: ReportModel, findings: Sequence[str]) -> list[str]:
    calibrated = set(model.calibrations.values_list("finding", flat=True))
    return [finding for finding in findings if finding not in calibrated]

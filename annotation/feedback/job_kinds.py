from annotation.feedback.retraining import Retraining, label_set_with_signed
from inference.models import ReportModel
from jobs.errors import UserError
from jobs.kinds import Plan, Result, job_kind
from jobs.running import RunningJob
from studies.datasets.models import StudyQuerySet
from studies.labels.defaults import needs_labelling
from studies.labels.job_kinds import plan_labelling
from studies.models import Dataset, LabelSet
from training.pairs.targets import learnable_studies
from training.runs.job_kinds import plan_training


def signed_for_training(dataset: Dataset) -> StudyQuerySet:
    return learnable_studies(dataset).filter(signed_text__isnull=False)


def plan_retraining(dataset: Dataset, model: ReportModel | None = None, steps: int | None = None) -> Plan:
    if steps is not None and steps < 1:
        raise UserError("The number of steps must be at least 1. Leave it out for the run's own.")
    if not signed_for_training(dataset).exists():
        raise UserError(
            f"No training study of {dataset} has a signed report and a frontal image. Test and validation patients "
            "are never trained on; wait for more reports to be signed."
        )
    chosen = Retraining.of(dataset, model).model
    title = f"Train on {dataset} with its signed reports"
    return retrain.plan(title, dataset_id=dataset.pk, model_id=chosen.pk if chosen else None, steps=steps)


@job_kind("retrain")
def retrain(job: RunningJob, dataset_id: int, model_id: int | None, steps: int | None) -> Result:
    dataset = Dataset.objects.get(pk=dataset_id)
    retraining = Retraining.of(dataset, ReportModel.objects.get(pk=model_id) if model_id else None)
    if needs_labelling(dataset):
        job.stage(plan_labelling(dataset))
    reports = retraining.report_labels()
    merging = merge_labels.plan(
        "Add the signed reports", dataset_id=dataset_id, reports_id=reports.pk if reports else None
    )
    label_set = LabelSet.objects.get(pk=job.stage(merging)["label_set"])
    return job.stage(plan_training(retraining.order(label_set, steps)))


@job_kind("merge_signed_labels")
def merge_labels(job: RunningJob, dataset_id: int, reports_id: int | None) -> Result:
    reports = LabelSet.objects.get(pk=reports_id) if reports_id else None
    label_set = label_set_with_signed(Dataset.objects.get(pk=dataset_id), reports)
    return {
        "label_set": label_set.pk,
        "summary": f"Made the label set {label_set}.",
        "url": label_set.get_absolute_url(),
    }

from dataclasses import replace
from typing import Self

from django.db.models import QuerySet

from accounts.models import User
from errors import UserError
from inference.models import ReportModel
from inference.requests import MODELS
from jobs.kinds import job_kind
from jobs.models import Plan, Result
from jobs.running import RunningJob
from reporting.feedback.publishing import publish
from reporting.feedback.retraining import Retraining, label_set_with_signed
from reporting.review.models import SignedReport
from storage.batching import batches
from studies.datasets.models import StudyQuerySet
from studies.labelers import labeler_named
from studies.labels.models import LabelSetKind
from studies.labels.requests import label_if_needed
from studies.models import Dataset, LabelSet
from studies.requests import OnDataset
from training.pairs.targets import learnable_studies
from usecases.requests import JobRequest, option, require_workers


def signed_for_training(dataset: Dataset) -> StudyQuerySet:
    return learnable_studies(dataset).filter(signed_text__isnull=False)


class RetrainingRequest(OnDataset, JobRequest):
    """Start a run that includes a dataset's signed reports."""

    kind = "retrain"

    model: ReportModel | None = option(
        "Whose run to repeat, or to go on from.", default=None, rows=MODELS, empty="The active one"
    )
    steps: int | None = option(default=None, least=1, empty="The run's own")

    def validate(self, user: User | None) -> Self:
        if not signed_for_training(self.dataset).exists():
            raise UserError(
                f"No training study of {self.dataset} has a signed report and a frontal image. Test and "
                "validation patients are never trained on; wait for more reports to be signed."
            )
        if user:
            require_workers()
        return replace(self, model=Retraining.of(self.dataset, self.model).model)

    def title(self) -> str:
        return f"Train on {self.dataset} with its signed reports"

    def run(self, job: RunningJob) -> Result:
        dataset, retraining = self.dataset, Retraining.of(self.dataset, self.model)
        label_if_needed(job, dataset)
        if read_by_older_rules().filter(dataset=dataset).exists():
            job.stage(plan_reading_again(dataset))
        reports = retraining.report_labels()
        merging = merge_labels.plan(
            "Add the signed reports", dataset_id=dataset.pk, reports_id=reports.pk if reports else None
        )
        label_set = LabelSet.objects.get(pk=job.stage(merging)["label_set"])
        return job.stage(retraining.request(label_set, self.steps).plan())


@job_kind("merge_signed_labels")
def merge_labels(job: RunningJob, dataset_id: int, reports_id: int | None) -> Result:
    reports = LabelSet.objects.get(pk=reports_id) if reports_id else None
    label_set = label_set_with_signed(Dataset.objects.get(pk=dataset_id), reports)
    return {
        "label_set": label_set.pk,
        "summary": f"Made the label set {label_set}.",
        "url": label_set.get_absolute_url(),
    }


@job_kind("read_signed_again")
def read_again(job: RunningJob, dataset_id: int) -> Result:
    """Their label set has an opinion on a new finding only once every report in it was read for that."""
    rules, reports = labeler_named("rules"), SignedReport.objects.filter(study__dataset=dataset_id)
    ids = list(reports.values_list("pk", flat=True))
    for batch in batches(job.track("Reading signed reports", ids, len(ids)), 100):
        for report in reports.filter(pk__in=batch).select_related("study__dataset"):
            publish(report)
    own = LabelSet.objects.filter(dataset=dataset_id, kind=LabelSetKind.SIGNED)
    own.update(labeler_version=rules.version, findings=list(rules.findings))
    return {"reports": len(ids), "summary": f"Read {len(ids):,} signed reports again."}


def plan_reading_again(dataset: Dataset) -> Plan:
    return read_again.plan(f"Read the signed reports of {dataset} again", dataset_id=dataset.pk)


def read_by_older_rules() -> QuerySet[LabelSet]:
    signed = LabelSet.objects.filter(kind=LabelSetKind.SIGNED)
    return signed.exclude(labeler_version=labeler_named("rules").version)

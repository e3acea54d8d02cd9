from collections.abc import Sequence

from errors import UserError
from inference.drafts import draft_studies, studies_to_draft
from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS
from studies.models import Dataset
from studies.splits import Split

SPLITS = (*(split.value for split in Split), "all")


def plan_drafts(dataset: Dataset, model: ReportModel, split: str, limit: int | None) -> Plan:
    if limit is not None and limit < 1:
        raise UserError("The limit must be at least 1. Leave it out to draft the whole split.")
    return write_drafts.plan(f"Drafts of {model}", model_id=model.pk, dataset_id=dataset.pk, split=split, limit=limit)


@job_kind("write_drafts", Queue.GPU)
def write_drafts(
    job: RunningJob,
    model_id: int,
    dataset_id: int,
    split: str = "test",
    limit: int | None = None,
    findings: Sequence[str] = TARGET_FINDINGS,
) -> Result:
    model, dataset = ReportModel.objects.get(pk=model_id), Dataset.objects.get(pk=dataset_id)
    studies = studies_to_draft(dataset, split, limit)
    if not studies.exists():
        raise UserError(f"{dataset} has no frontal image in the split “{split}”. Choose another split, or import some.")
    count = draft_studies(job, model, studies, findings, drafts=True)
    return {
        "model": model.name,
        "studies": count,
        "summary": f"{model} has drafts for {count:,} studies of {dataset}.",
        "url": model.get_absolute_url(),
    }

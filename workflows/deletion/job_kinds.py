from django.urls import reverse

from jobs.kinds import job_kind
from jobs.models import Job, Plan, Result, State
from jobs.running import RunningJob
from studies.models import Dataset
from workflows.deletion import stored_files
from workflows.deletion.deleting import delete
from workflows.deletion.leftovers import remove_leftovers


def plan_deletion(dataset_id: int, name: str) -> Plan:
    """File it under no dataset: a dataset's jobs stand in its deletion's way, and go with it."""
    return delete_dataset.plan(f"Delete the dataset {name}", dataset_id=dataset_id, name=name)


def unfinished_deletion(name: str) -> Plan | None:
    """One that was stopped after the dataset's rows had gone."""
    job = Job.objects.filter(kind=delete_dataset.name, arguments__name=name).first()
    is_half_done = job and job.state != State.DONE and not Dataset.objects.filter(name=name).exists()
    return plan_deletion(**job.arguments) if job and is_half_done else None


@job_kind("delete_dataset")
def delete_dataset(job: RunningJob, dataset_id: int, name: str) -> Result:
    counts = {}
    if dataset := Dataset.objects.filter(pk=dataset_id).first():
        job.progress("Deleting its rows")
        counts = delete(dataset, job.row.created_by).counts
    job.progress("Removing its files")
    with stored_files.no_other_removal():
        remove_leftovers()
    summary = f"Deleted the dataset {name}."
    return {"deleted": True, "with_it": counts, "summary": summary, "url": reverse("datasets:list")}

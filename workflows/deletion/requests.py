from dataclasses import replace
from typing import Self

from django.urls import reverse

from accounts.models import User
from errors import UserError
from jobs.models import Job, Result, State
from jobs.running import RunningJob
from studies.access import datasets_for
from studies.models import Dataset
from usecases.requests import JobRequest
from workflows.deletion import stored_files
from workflows.deletion.deleting import delete, foresee_deletion
from workflows.deletion.leftovers import remove_leftovers


class DatasetDeletionRequest(JobRequest):
    """Delete a dataset with its stored files, unless readings, models or signed reports depend on it."""

    kind = "delete_dataset"

    name: str
    dataset_id: int = 0
    """The job outlives the row, and is filed under no dataset: a dataset's jobs go with it."""

    def validate(self, user: User | None) -> Self:
        stopped = Job.objects.filter(kind=self.kind, arguments__name=self.name).first()
        if not user and stopped and stopped.state != State.DONE and not Dataset.objects.filter(name=self.name).exists():
            return self.from_json(stopped.arguments)  # Its rows have gone, and its files have not.
        dataset = Dataset.objects.named(self.name)
        if user and not datasets_for(user).contains(dataset):
            raise UserError("You have no access to that dataset. Ask an administrator.")
        foresee_deletion(dataset, user).require_free()
        return replace(self, dataset_id=dataset.pk)

    def title(self) -> str:
        return f"Delete the dataset {self.name}"

    def run(self, job: RunningJob) -> Result:
        counts = {}
        if dataset := Dataset.objects.filter(pk=self.dataset_id).first():
            job.progress("Deleting its rows")
            counts = delete(dataset, job.row.created_by).counts
        job.progress("Removing its files")
        with stored_files.no_other_removal():
            remove_leftovers()
        summary = f"Deleted the dataset {self.name}."
        return {"deleted": True, "with_it": counts, "summary": summary, "url": reverse("datasets:list")}

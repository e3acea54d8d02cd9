from datetime import timedelta
from typing import Self

from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from errors import UserError
from inference.drafts import some_of
from inference.models import active_model, current_activation
from jobs import lifecycle
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from reporting.drafting import waiting
from reporting.drafting.drafter import Drafter
from studies.models import Dataset
from studies.requests import OnDataset
from studies.splits import Split
from usecases.forms import launch_page
from usecases.requests import JobRequest, option

STUDIES_PER_TURN = 160
"""A worker's job drafts no more, so that a backlog holds up neither the PACS nor another dataset."""
RETRIED_FOR = timedelta(hours=1)


@launch_page("draft-new", "Data", 80, "Fill the worklist")
class WorklistRequest(OnDataset, JobRequest):
    """New studies are drafted unasked. This retries failed drafts, or lets clinicians try reported studies."""

    kind, queue = "draft_on_request", Queue.DRAFTS

    retry: bool = option(default=False, label="Draft again those whose draft failed", for_form={"initial": True})
    reported: int = option(
        "To try the model on an archive. Their reports stay as they are.",
        default=0,
        label="Test studies that have a report already",
        least=0,
        most=10**6,
    )

    def validate(self, user: User | None) -> Self:
        if current_activation(self.dataset) is None:
            raise UserError(
                f"{self.dataset} has no active model. Choose one on its tab “Drafting”, or with `activate`."
            )
        return self

    def title(self) -> str:
        return f"Draft new studies of {self.dataset}"

    def run(self, job: RunningJob) -> Result:
        dataset = self.dataset
        ids = waiting.waiting_ids(dataset)
        if self.retry:
            ids += waiting.failed(dataset).values_list("study", flat=True)
        if self.reported:
            unseen = dataset.studies.all().in_split(Split.TEST).with_report().with_frontal().filter(review=None)
            ids += some_of(unseen, self.reported).values_list("pk", flat=True)
        return _draft(job, dataset, ids)


@job_kind("draft_new", Queue.DRAFTS)
def draft_new(job: RunningJob, dataset_id: int) -> Result:
    dataset = Dataset.objects.get(pk=dataset_id)
    ids = waiting.waiting_ids(dataset, STUDIES_PER_TURN) if current_activation(dataset) else []
    result = _draft(job, dataset, ids)
    if ids and set(waiting.waiting_ids(dataset, STUDIES_PER_TURN)) - set(ids):  # A backlog, or an import meanwhile.
        lifecycle.create_job(next_turn(dataset), dataset_name=dataset.name)
    return result


@job_kind("draft_again", Queue.DRAFTS)
def draft_again(job: RunningJob, dataset_id: int) -> Result:
    dataset = Dataset.objects.get(pk=dataset_id)
    recent = waiting.failed(dataset, timezone.now() - RETRIED_FOR).order_by("-study")
    return _draft(job, dataset, list(recent.values_list("study", flat=True)[:STUDIES_PER_TURN]))


def _draft(job: RunningJob, dataset: Dataset, study_ids: list[int]) -> Result:
    with Drafter(job, active_model(dataset)) as drafter:
        drafter.draft(study_ids)
    counts = {outcome: drafter.outcomes[outcome] for outcome in ("drafted", "failed", "not_draftable")}
    summary = "With a draft: {drafted:,}. With a failed one: {failed:,}. To be reported by hand: {not_draftable:,}."
    if drafter.breakdown:
        raise UserError(
            f"{drafter.model} cannot draft. {drafter.breakdown} Its studies are on the worklist with that reason; "
            "retry the failed drafts once that is mended."
        )
    return counts | {
        "summary": summary.format(**counts) if study_ids else "No study is waiting for a draft.",
        "url": reverse("drafting:overview", args=[dataset.pk]),
    }


def next_turn(dataset: Dataset) -> Plan:
    return draft_new.plan(f"Draft new studies of {dataset}", dataset_id=dataset.pk)

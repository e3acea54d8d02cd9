from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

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
from studies.splits import Split

STUDIES_PER_TURN = 160
"""A worker's job drafts no more, so that a backlog holds up neither the PACS nor another dataset."""
RETRIED_FOR = timedelta(hours=1)


def plan_drafting(dataset: Dataset, *, retry: bool = False, reported: int = 0) -> Plan:
    """For all that waits. `retry` adds those whose draft failed, and `reported` that many reported test studies."""
    if current_activation(dataset) is None:
        raise UserError(f"{dataset} has no active model. Choose one on its tab “Drafting”, or with `activate`.")
    if not 0 <= reported <= 10**6:
        raise UserError("The number of reported studies must lie between 0 and 1,000,000.")
    return draft_on_request.plan(
        f"Draft new studies of {dataset}", dataset_id=dataset.pk, retry=retry, reported=reported
    )


@job_kind("draft_on_request", Queue.DRAFTS)
def draft_on_request(job: RunningJob, dataset_id: int, retry: bool, reported: int) -> Result:
    dataset = Dataset.objects.get(pk=dataset_id)
    ids = waiting.waiting_ids(dataset)
    if retry:
        ids += waiting.failed(dataset).values_list("study", flat=True)
    if reported:
        unseen = dataset.studies.all().in_split(Split.TEST).with_report().with_frontal().filter(review=None)
        ids += some_of(unseen, reported).values_list("pk", flat=True)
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
            "`draft_new --retry` drafts them again."
        )
    return counts | {
        "summary": summary.format(**counts) if study_ids else "No study is waiting for a draft.",
        "url": reverse("drafting:overview", args=[dataset.pk]),
    }


def next_turn(dataset: Dataset) -> Plan:
    return draft_new.plan(f"Draft new studies of {dataset}", dataset_id=dataset.pk)

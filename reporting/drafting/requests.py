from datetime import timedelta
from typing import Self

from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from errors import UserError
from inference.drafts import draft_studies, some_of
from inference.models import ReportModel, Shadow, active_model, current_activation
from inference.requests import WRITING_MODELS
from jobs import lifecycle
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from reporting.drafting import waiting
from reporting.drafting.drafter import Drafter
from reporting.drafting.shadows import undrafted
from studies.models import Dataset, Study
from studies.requests import OnDataset
from studies.splits import Split
from usecases.forms import launch_page
from usecases.requests import JobRequest, option

STUDIES_PER_TURN = 160
"""A worker's job drafts no more, so that a backlog holds up no other dataset."""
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


@launch_page("shadow", "Evaluation", 60, "Run a model in the shadow", button="Save")
class ShadowRequest(OnDataset):
    """A model drafts new studies beside the active one. No clinician sees that, and it is scored by what they sign."""

    model: ReportModel = option(rows=WRITING_MODELS)
    stop: bool = option(default=False, label="Stop it. Its drafts and its score stay")

    def validate(self, user: User | None) -> Self:
        if not self.model.backbone:
            raise UserError(f"{self.model} has only drafts that were made elsewhere. Choose one that writes its own.")
        if not self.stop and self.model == active_model(self.dataset):
            raise UserError(f"{self.model} is the active model of {self.dataset}. Choose another.")
        return self

    def carry_out(self, user: User | None) -> Shadow:
        stopped = {"stopped": timezone.now() if self.stop else None}
        return self.dataset.shadows.update_or_create(model=self.model, defaults=stopped)[0]


@job_kind("draft_in_shadow", Queue.GPU)
def draft_in_shadow(job: RunningJob, shadow_id: int) -> Result:
    """On the queue `gpu`, so that no clinician waits for it."""
    shadow = Shadow.objects.get(pk=shadow_id)
    studies = Study.objects.filter(pk__in=list(undrafted(shadow).values_list("pk", flat=True)[: 10 * STUDIES_PER_TURN]))
    return {"summary": f"Drafted in the shadow: {draft_studies(job, shadow.model, studies, (), drafts=True):,}."}

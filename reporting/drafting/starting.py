"""Drafting starts unasked: when an import has ended, when a model is made active, and for whatever those missed."""

from django.db.models import QuerySet
from django.utils import timezone

from inference.models import Activation, Shadow, current_activation
from jobs.lifecycle import create_unless_active
from jobs.models import Job, Queue, Worker
from reporting.drafting import waiting
from reporting.drafting.requests import RETRIED_FOR, draft_again, draft_in_shadow, next_turn
from reporting.drafting.shadows import undrafted
from studies.models import Dataset, Import


def draft_soon(dataset: Dataset) -> None:
    """Hands the workers a turn of drafting, if a study waits and no turn is under way."""
    if current_activation(dataset) and waiting.waiting_ids(dataset, most=1):
        create_unless_active(next_turn(dataset), dataset_name=dataset.name)


def draft_imported(job: Job) -> None:
    """Where only commands are used, a job that no worker takes would stand in the way of erasure and deletion."""
    if Worker.objects.serving(Queue.DRAFTS):
        for dataset in _drafting_datasets().filter(pk__in=Import.objects.filter(job=job).values("dataset")):
            draft_soon(dataset)


def draft_whatever_waits() -> None:
    """Studies also come to wait with no import ending: after a crash, a cancelled import or a settled conflict."""
    for dataset in _drafting_datasets():
        draft_soon(dataset)


def retry_recent_failures() -> None:
    """A server that was restarting should cost no study its draft."""
    for dataset in _drafting_datasets():
        if waiting.failed(dataset, timezone.now() - RETRIED_FOR).exists():
            plan = draft_again.plan(f"Draft failed studies of {dataset} again", dataset_id=dataset.pk)
            create_unless_active(plan, dataset_name=dataset.name)


def _drafting_datasets() -> QuerySet[Dataset]:
    return Dataset.objects.filter(pk__in=Activation.objects.filter(undone=None).values("dataset"))


def draft_in_shadows() -> None:
    for shadow in Shadow.objects.filter(stopped=None):
        if undrafted(shadow).exists():
            plan = draft_in_shadow.plan(f"Draft with {shadow.model} in the shadow", shadow_id=shadow.pk)
            create_unless_active(plan, dataset_name=shadow.dataset.name)

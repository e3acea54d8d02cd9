"""Choosing the dataset that the PACS feeds, and feeding it on a schedule."""

from django.conf import settings
from django.utils import timezone

from accounts.models import User
from errors import UserError
from jobs.lifecycle import create_job
from jobs.models import ACTIVE
from studies.access import datasets_for
from studies.models import Dataset
from studies.pacs.endpoint import require_pacs
from studies.pacs.models import Schedule
from studies.pacs.requests import scheduled_pull
from studies.pacs.search import Search

MOST_MINUTES = 7 * 24 * 60


def check_schedule(search: Search, minutes: int) -> None:
    if search.names_somebody or search.until:
        raise UserError("A schedule takes all new studies of its kind. Leave out the last day, patient and accession.")
    if not 1 <= minutes <= MOST_MINUTES:
        raise UserError(f"A schedule repeats every 1 to {MOST_MINUTES:,} minutes.")


def schedule_pulls(dataset: Dataset, search: Search, minutes: int, user: User | None = None) -> Schedule:
    """In place of the dataset's earlier schedule. It begins with the search's first day, else with today."""
    require_pacs()
    check_schedule(search, minutes)
    order = {
        "user": user,
        "minutes": minutes,
        "search": {"modalities": search.modalities, "description": search.description},
        "since": search.since or timezone.localdate(),
        "next_turn": timezone.now(),
    }
    return Schedule.objects.update_or_create(dataset=dataset, defaults=order)[0]


def stop_pulls(dataset: Dataset) -> None:
    if not Schedule.objects.filter(dataset=dataset).delete()[0]:
        raise UserError(f"{dataset} has no schedule to stop.")


def start_due_pulls() -> None:
    if not settings.PACS_URL:
        return
    due = Schedule.objects.filter(next_turn__lte=timezone.now()).exclude(job__state__in=ACTIVE)
    for schedule in due.select_related("dataset", "user", "job"):
        dataset, user, last = schedule.dataset, schedule.user, schedule.job
        if user and not datasets_for(user).filter(pk=dataset.pk).exists():
            user = None  # The dataset goes on being fed, and what is held back falls to the administrators.
        plan = scheduled_pull.plan(f"Pull new studies into {dataset}", dataset=dataset.name)
        job = create_job(plan, dataset_name=dataset.name, user=user)
        Schedule.objects.filter(pk=schedule.pk).update(job=job, next_turn=timezone.now() + schedule.interval)
        if last and not dataset.imports.filter(job=last).exists():
            last.delete()  # Turns that brought nothing would bury all other jobs.

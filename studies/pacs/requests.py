from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Self

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from jobs.kinds import job_kind
from jobs.models import Job, Queue, Result
from jobs.running import RunningJob
from studies.grants import own_dataset, require_free_or_own
from studies.importing.models import FileOutcome, SourceFile
from studies.importing.runs import checked_dataset_name
from studies.models import Dataset
from studies.pacs.endpoint import configured_pacs, require_pacs
from studies.pacs.models import Schedule
from studies.pacs.pulling import Pull
from studies.pacs.search import Listed, Search
from studies.requests import OnDataset
from usecases.forms import LaunchForm, launch_page
from usecases.requests import JobRequest, Request, option

MOST_BESIDE_DRAFTS = 50
"""A pull of no more studies than this may hold up the queue that clinicians wait on."""
DAYS_LOOKED_BACK = 2
"""Images and reports reach a PACS after their study's date."""
DAYS_OWED = 14
"""For so long a schedule goes on asking for an object that the PACS refuses."""


class FeedForm(LaunchForm):
    def launch(self) -> str:
        return reverse("pacs:search", args=[self.request().submit(self.user).pk])


@launch_page("pull-studies", "Data", 11, "Pull from the PACS", button="Go on to the search", form=FeedForm)
class FeedRequest(Request):
    """Search the hospital's archive, and bring in its studies once or as they come."""

    dataset: str = option("A new name, or an existing dataset to add to.")
    clinical: bool = option(
        "Keeps names and numbers for clinicians, so that signed reports can go back to the PACS. "
        "Otherwise they are removed.",
        default=False,
        label="For clinical use",
    )

    def carry_out(self, user: User | None) -> Dataset:
        if user:
            require_free_or_own(user, self.dataset)
        return dataset_to_feed(self.dataset, self.clinical, user)


class PullRequest(OnDataset, JobRequest):
    """Pull studies from the PACS into a dataset, once or on a schedule. A second pull fetches only what is new."""

    kind = "pull_studies"

    search: dict[str, Any]
    only: Sequence[str] = ()
    """Picks among the search's results, by their keys."""
    limit: int | None = None

    def validate(self, user: User | None) -> Self:
        require_pacs()
        Search.from_json(self.search).require_bounds()
        return self

    def title(self) -> str:
        return f"Pull from the PACS into {self.dataset}"

    def chosen_queue(self) -> Queue:
        is_few = 0 < (len(self.only) or self.limit or 0) <= MOST_BESIDE_DRAFTS
        return Queue.EXCHANGE if is_few or Search.from_json(self.search).names_somebody else Queue.CPU

    def run(self, job: RunningJob) -> Result:
        pull = Pull(job, configured_pacs(), self.dataset)
        found = _find(pull, Search.from_json(self.search), set(self.only))
        if not pull.take(pull.outstanding(found), self.limit):
            job.note(f"It stopped at the limit of {self.limit:,} studies. Pull again for the next ones.")
        return _finish(pull, found)


@job_kind("scheduled_pull", Queue.EXCHANGE)
def scheduled_pull(job: RunningJob, dataset: str) -> Result:
    schedules = Schedule.objects.filter(dataset__name=dataset)
    if not (schedule := schedules.first()):
        return {"summary": "The schedule was stopped."}
    pull, today = Pull(job, configured_pacs(), schedule.dataset), timezone.localdate()
    found = _find(pull, Search(since=schedule.since, **schedule.search), set())
    if pull.take(pull.outstanding(found), MOST_BESIDE_DRAFTS):
        # The window waits for a study that the PACS still owes, and for as long as the PACS is down.
        owed = [one.identifiers.date or today for one in pull.owed]
        since = max(today - timedelta(DAYS_OWED), min([today - timedelta(DAYS_LOOKED_BACK), *owed]))
        schedules.filter(since=schedule.since, since__lt=since).update(since=since)
    else:
        schedules.update(next_turn=timezone.now())
    return _finish(pull, found)


def latest_pulls(dataset: Dataset) -> list[Job]:
    return list(Job.objects.filter(dataset_name=dataset.name, kind__in=(PullRequest.kind, scheduled_pull.name))[:5])


def _find(pull: Pull, search: Search, only: set[str]) -> list[Listed]:
    """The whole list comes first: a PACS that takes in studies during a long pull would shift its pages."""
    found: list[Listed] = []
    for listed in search.results(pull.pacs):
        pull.job.progress("Searching the PACS", len(found))
        if not only or listed.key in only:
            found.append(listed)
            if len(found) == len(only):
                break
    pull.remarks["Chosen studies that the PACS no longer lists"] += max(0, len(only) - len(found))
    return found


def _finish(pull: Pull, found: list[Listed]) -> Result:
    pull.remarks["Studies that the PACS did not give whole (the log says why; the next pull asks again)"] += len(
        pull.owed
    )
    for remark, count in (+pull.remarks).items():
        pull.job.note(f"{remark}: {count:,}.")
    dataset, studies = pull.dataset, pull.dataset.studies.count()
    left_out = SourceFile.objects.filter(run__in=pull.imports).exclude(outcome=FileOutcome.IMPORTED).count()
    summary = f"Found in the PACS: {len(found):,}. Pulled: {pull.pulled:,}. Studies now in {dataset}: {studies:,}."
    return {
        "found": len(found),
        "pulled": pull.pulled,
        "incomplete": len(pull.owed),
        "studies": studies,
        "imports": pull.imports,
        "summary": summary + (f" Files left out: {left_out:,}." if left_out else ""),
        "url": reverse("importing:list" if left_out else "datasets:studies", args=[dataset.pk]),
    }


@transaction.atomic
def dataset_to_feed(name: str, clinical: bool, user: User | None = None) -> Dataset:
    """Made if it is new."""
    require_pacs()
    name = checked_dataset_name(name, clinical)
    dataset = own_dataset(user, name) if user else Dataset.objects.get_or_create(name=name)[0]
    if clinical and not dataset.clinical:
        dataset.clinical = True
        dataset.save(update_fields=["clinical"])
    return dataset

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.urls import reverse
from django.utils import timezone

from jobs.kinds import job_kind
from jobs.models import Job, Plan, Queue, Result
from jobs.running import RunningJob
from studies.importing.models import FileOutcome, SourceFile
from studies.models import Dataset
from studies.pacs.endpoint import configured_pacs, require_pacs
from studies.pacs.models import Schedule
from studies.pacs.pulling import Pull
from studies.pacs.search import Listed, Search

MOST_BESIDE_DRAFTS = 50
"""A pull of no more studies than this may hold up the queue that clinicians wait on."""
DAYS_LOOKED_BACK = 2
"""Images and reports reach a PACS after their study's date."""
DAYS_OWED = 14
"""For so long a schedule goes on asking for an object that the PACS refuses."""


def plan_pull(dataset: Dataset, search: Search, only: Sequence[str] = (), limit: int | None = None) -> Plan:
    """`only` picks among the search's results, by their keys."""
    require_pacs()
    search.require_bounds()
    plan = pull_studies.plan(
        f"Pull from the PACS into {dataset}",
        dataset=dataset.name,
        search=search.as_json(),
        only=list(only),
        limit=limit,
    )
    is_small = search.names_somebody or 0 < (len(only) or limit or 0) <= MOST_BESIDE_DRAFTS
    return replace(plan, queue=Queue.DRAFTS) if is_small else plan


@job_kind("pull_studies")
def pull_studies(job: RunningJob, dataset: str, search: dict[str, Any], only: list[str], limit: int | None) -> Result:
    pull = Pull(job, configured_pacs(), Dataset.objects.named(dataset))
    found = _find(pull, Search.from_json(search), set(only))
    if not pull.take(pull.outstanding(found), limit):
        job.note(f"It stopped at the limit of {limit:,} studies. Pull again for the next ones.")
    return _finish(pull, found)


@job_kind("scheduled_pull", Queue.DRAFTS)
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
    return list(Job.objects.filter(dataset_name=dataset.name, kind__in=(pull_studies.name, scheduled_pull.name))[:5])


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

"""What jobs keep of a patient: the paths and searches that they were given, and what they wrote down."""

import json
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from jobs.models import Job, LogLine
from studies.pacs.requests import PullRequest
from studies.pacs.search import Search
from workflows.deletion.originals import sources_of
from workflows.erasure.imports import FORGOTTEN, InImport
from workflows.erasure.recognising import Recogniser

WRITTEN = ("title", "activity", "result", "notes", "error")


def given_the_patient(jobs: QuerySet[Job], imports: Sequence[InImport], patient: Recogniser) -> list[Job]:
    """These go whole: without its arguments a job could not be retried."""
    gone = {found.run.source for found in imports if found.is_theirs_alone or found.loses_source}
    paths = {path for found in imports for path in found.paths}

    def was_given(job: Job) -> bool:
        if job.kind == PullRequest.kind:
            search = Search.from_json(job.arguments["search"])
            # Once it has ended, a search by any part of a name may have been for them.
            is_theirs = patient.may_name(json.dumps(job.arguments, ensure_ascii=False))
            return search.names_somebody and (is_theirs or not job.is_active)
        decided = [*job.arguments.get("release", ()), *job.arguments.get("reject", ())]
        names = patient.names if job.is_active else patient.may_name
        return any(path in gone or path in paths or names(path) for path in (*sources_of(job), *decided))

    return list(filter(was_given, jobs.iterator()))


def strike_out(jobs: QuerySet[Job], patient: Recogniser) -> None:
    """Each text of the other jobs that names the patient."""
    for written in list(jobs.values("pk", *WRITTEN)):
        if (struck := _struck(written, patient)) != written:
            Job.objects.filter(pk=struck.pop("pk")).update(**struck)
    lines = LogLine.objects.filter(job__in=jobs).values_list("pk", "text")
    for pk in [pk for pk, text in lines.iterator() if patient.names(text)]:
        LogLine.objects.filter(pk=pk).update(text=FORGOTTEN)


def _struck(value: Any, patient: Recogniser) -> Any:
    if isinstance(value, dict):
        return {key: _struck(part, patient) for key, part in value.items() if not patient.names(key)}
    if isinstance(value, list):
        return [_struck(part, patient) for part in value]
    return FORGOTTEN if isinstance(value, str) and patient.names(value) else value

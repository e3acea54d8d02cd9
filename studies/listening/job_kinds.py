"""From the inbox into the dataset, through the one ingestion. A file leaves the inbox only once that has ended."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from django.db import transaction
from django.db.models import Exists, OuterRef

from jobs.kinds import job_kind
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.datasets.pseudonyms import alias_digest
from studies.importing.requests import ImportRequest
from studies.importing.runs import finish_run, list_as_skipped, start_run
from studies.importing.sources import incoming_folder, remove_unless_held
from studies.importing.waiting_reports import WAITS, offer_structured
from studies.listening import messages
from studies.listening.inbox import Inbox
from studies.models import AnnouncedMerge, Conflict, Dataset, Import
from studies.patients.person import Person


@job_kind("receive", Queue.EXCHANGE)
def receive(job: RunningJob, dataset_id: int, quiet_seconds: float) -> Result:
    dataset, ready = Dataset.objects.get(pk=dataset_id), Inbox(dataset_id).ready(quiet_seconds)
    result: Result = {}
    if objects := [path for path in ready if path.suffix == ".dcm"]:
        result = _import_objects(job, dataset, objects)
    if texts := [path for path in ready if path.suffix == ".hl7"]:
        result = _import_messages(job, dataset, texts)
    _hold_merges(dataset)
    for path in ready:
        path.unlink()
    return result


def _import_objects(job: RunningJob, dataset: Dataset, objects: Sequence[Path]) -> Result:
    """From links in a folder like a pull's, where a file that is held back can wait for its decision."""
    folder = incoming_folder() / f"pull-{dataset.pk}-{job.row.pk}-{objects[0].stem}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, mode=0o700)
    try:
        for path in objects:
            os.link(path, folder / path.name)
        importing = ImportRequest(source=str(folder), dataset=dataset.name, layout="dicom", confined=True).checked()
        result = importing.run(job)
        Import.objects.filter(pk=result["import"]).update(arguments=importing.as_json(), layout="By C-STORE")
    finally:
        remove_unless_held(folder)
    return result


def _import_messages(job: RunningJob, dataset: Dataset, paths: Sequence[Path]) -> Result:
    run, remarks = start_run(job, dataset.name, "HL7", layout="HL7 messages"), Counter[str]()
    for path in job.track("Reading messages", paths, len(paths)):
        message = messages.parsed(path.read_bytes().decode())
        said = messages.read(message, f"message {messages.value(message[0], 10)[:40]} of {path.name[:10]}")
        list_as_skipped(run, (one for one in offer_structured(run, said.contributions, remarks) if one.reason != WAITS))
        for stays, former in (map(Person.of, merge) for merge in said.merges):
            dataset.announced_merges.get_or_create(handle=stays.handle, former_handle=former.handle)
    return finish_run(job, run, remarks)


@transaction.atomic
def _hold_merges(dataset: Dataset) -> None:
    def is_known(column: str) -> Exists:
        return Exists(dataset.studies.filter(patient__handle=OuterRef(column)))

    merge: AnnouncedMerge
    for merge in dataset.announced_merges.filter(is_known("handle"), is_known("former_handle")):
        for former in dataset.patients.filter(handle=merge.former_handle).exclude(studies=None):
            for stays in dataset.patients.filter(handle=merge.handle).exclude(pk=former.pk):
                held = {"dataset": dataset, "kind": Conflict.Kind.MERGE, "namesake": stays, "origin": "ADT message"}
                study, digest = former.studies.earliest("pk"), alias_digest(f"merge {former.key} {stays.key}")
                Conflict.objects.get_or_create(study=study, digest=digest, defaults=held | {"handle": merge.handle})

"""The record of an import, and the result that its job returns."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.urls import reverse

from errors import UserError
from jobs.models import Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.caching import count_by
from studies.datasets.pseudonyms import key_fingerprint
from studies.datasets.summary import totals as totals_of
from studies.importing.models import FileOutcome, Import, SourceFile
from studies.importing.records import Skipped
from studies.models import Conflict, Dataset

LONGEST_NAME = 100
LONGEST_PATH = 600
ONE_OF = {"studies": "study", "images": "image", "reports": "report"}


def checked_dataset_name(name: str, clinical: bool, real: bool = True) -> str:
    """`real` is whether studies of real patients are to come in, and not phantoms or only a table about its own."""
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise UserError(f"A dataset's name has 1 to {LONGEST_NAME} printable characters. Choose another.")
    if real and Dataset.objects.filter(name=name, synthetic=True).exists():
        raise UserError(
            f"{name} holds drawn phantoms, and marks every study as synthetic. Import into another dataset."
        )
    if clinical and Dataset.objects.filter(name=name, clinical=False, studies__isnull=False).exists():
        raise UserError(f"{name} is a research dataset, which keeps no identifiers. Import into a new dataset.")
    return name


@transaction.atomic
def start_run(
    job: RunningJob, name: str, source: str, clinical: bool = False, real: bool = True, **fields: Any
) -> Import:
    dataset, _ = Dataset.objects.get_or_create(name=checked_dataset_name(name, clinical, real))
    if dataset.imports.exclude(key_fingerprint=key_fingerprint()).exists():
        raise UserError(
            f"{name} was imported under another pseudonym key, so its patients would not be recognised. "
            "Restore the file pseudonym_key, or give every process the same OVERREAD_PSEUDONYM_KEY."
        )
    if clinical:
        dataset.clinical = True
        dataset.save(update_fields=["clinical"])
    Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
    fields |= {"job": job.row, "arguments": job.row.arguments, "key_fingerprint": key_fingerprint()}
    own = {"dataset": dataset, "user": job.row.created_by, "source": source}
    run = Import.objects.filter(**own).first() or Import(**own)
    for field, value in fields.items():
        setattr(run, field, value)
    run.save()
    return run


def finish_run(job: RunningJob, run: Import, remarks: Counter[str], summary: str = "") -> Result:
    """The dataset's researchers all see a job's result, so it holds counts. The paths stay with the import."""
    for remark, count in remarks.items():
        if count:
            job.note(f"{remark}: {count:,}.")
    dataset = run.dataset
    totals = {name: count for name, count in totals_of(dataset).items() if name in ONE_OF}
    files = count_by(run.files.all(), "outcome")
    left_out, held = files.total() - files[FileOutcome.IMPORTED], files[FileOutcome.HELD]
    if held:
        job.note(f"Files held back for burned-in text, until whoever imported them decides: {held:,}.")
    if conflicts := run.conflicts.open().count():
        job.note(f"Conflicts over whose a study or a report is, held until a person settles them: {conflicts:,}.")
    counts = [f"{count:,} {ONE_OF[name] if count == 1 else name}" for name, count in totals.items()]
    summary += "The dataset {} now has {}, {} and {}.".format(dataset, *counts)
    summary += f" Files or rows left out: {left_out:,}." if left_out else ""
    url = run.get_absolute_url() if left_out else dataset.get_absolute_url()
    if conflicts:
        totals["conflicts"], url = conflicts, reverse("importing:list", args=[dataset.pk])
    return totals | {"import": run.pk, "layout": run.layout, "summary": summary, "url": url}


def with_skipped(result: Result) -> Result:
    """The result for whoever imported, who may see paths."""
    if (runs := [result["import"]] if "import" in result else result.get("imports")) is None:
        return result
    files = SourceFile.objects.filter(run__in=runs).exclude(outcome=FileOutcome.IMPORTED)
    conflicts = Conflict.objects.open().filter(run__in=runs).defer("held").order_by("pk")
    held = {one.origin: f"Held as conflict {one.pk}. {one.reason}" for one in conflicts}
    skipped = [one for one in files.order_by("pk").values("path", "reason") if one["path"] not in held]
    return result | {"skipped": [*({"path": path, "reason": reason} for path, reason in held.items()), *skipped]}


def list_as_skipped(run: Import, skipped: Iterable[Skipped]) -> None:
    for batch in batches(skipped, 1000):
        rows = (
            SourceFile(run=run, path=s.path[-LONGEST_PATH:], outcome=FileOutcome.SKIPPED, reason=s.reason)
            for s in batch
        )
        SourceFile.objects.bulk_create(rows, ignore_conflicts=True)

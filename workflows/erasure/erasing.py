"""Erasing a patient who withdraws: the one deletion that readings, models and signed reports do not stop.

Files go before rows, so an erasure that is interrupted still finds its patient, and is simply run again.
"""

from collections.abc import Sequence
from contextlib import suppress

from django.db import connection
from django.utils import timezone

from accounts.log import Action, record
from accounts.models import User
from annotation.review.sealing import unsealed
from inference.models import ReportModel
from jobs.errors import UserError
from jobs.models import ACTIVE, Job, Queue
from studies.images.dicom_files import read_header
from studies.importing.dicom.headers import identifiers_of
from studies.models import Dataset, Image, Patient
from studies.pacs.job_kinds import pull_studies
from studies.pacs.search import Search
from studies.patients.claims import Claim
from studies.patients.person import Difference, Person
from studies.patients.withdrawals import EVERY_DATASET, withdraw
from training.models import EditorAnswer, Run
from training.trainer.folder import PARTS
from workflows.deletion import stored_files
from workflows.erasure.foreseeing import Erasure, foresee_erasure


def erase(name: str, datasets: Sequence[Dataset] | None, user: User | None, issuer: str = "") -> Erasure:
    with stored_files.no_other_removal():
        erasure = foresee_erasure(name, datasets, issuer)
        _require_quiet(erasure.datasets)
        for patient in erasure.patients:
            withdraw(patient, EVERY_DATASET if erasure.everywhere else patient.dataset.name)
        _remove_files(erasure)
        with unsealed():
            erasure = foresee_erasure(
                name, datasets, issuer
            )  # With whatever a clinician or a pull has added meanwhile.
            files = stored_files.files_of(erasure.going)
            _remove_rows(erasure)
            _record(erasure, user)
        stored_files.remove(files)
    _overwrite_free_space()
    return erasure


def _require_quiet(datasets: list[Dataset]) -> None:
    """A running job holds the patient's data in memory. Those beside the worklist are short, and heed withdrawals."""
    jobs = Job.objects.filter(dataset_name__in=[dataset.name for dataset in datasets], state__in=ACTIVE)
    if busy := jobs.exclude(queue=Queue.DRAFTS).first():
        raise UserError(f"Job {busy.root().pk} is at work on {busy.dataset_name}. Let it end or cancel it first.")


def _remove_files(erasure: Erasure) -> None:
    digests = erasure.going.values(Image, "digest")
    for run in Run.objects.filter(dataset__in=erasure.datasets):
        _remove_examples(run, digests)
    for patient in erasure.patients:
        _remove_originals(patient)
    stored_files.remove(stored_files.files_of(erasure.going))
    stored_files.empty_cache()


def _remove_examples(run: Run, digests: set[str]) -> None:
    """And the sample drafts among its metrics."""
    for part in (part for part in PARTS if (run.folder.path / f"{part}.jsonl").exists()):
        examples = run.folder.examples(part)
        if any(example.digest in digests for example in examples):
            run.exported_zip.unlink(missing_ok=True)
            run.folder.write_examples(part, (example for example in examples if example.digest not in digests))
    steps = run.folder.metrics()
    if [step["samples"].pop(digest) for step in steps for digest in digests & step.get("samples", {}).keys()]:
        run.folder.result_zip.unlink(missing_ok=True)
        run.folder.write_metrics(steps)


def _remove_originals(patient: Patient) -> None:
    """DICOM files that wait in an upload or a pull, beside one that was held back."""
    for path in {path for folder in stored_files.originals_of(patient.dataset) for path in folder.rglob("*")}:
        with suppress(UserError):
            claim, person = Claim.of(identifiers_of(read_header(path))), Person.from_json(patient.person)
            has_id = claim.person.handle == patient.handle if patient.handle else patient.key in claim.keys
            if has_id and Difference.ISSUER not in claim.person.differences(person):
                path.unlink()


def _remove_rows(erasure: Erasure) -> None:
    # These quote reports and searches without saying whose.
    erasure.going.add(EditorAnswer.objects.filter(pair_set__dataset__in=erasure.datasets))
    pulls = Job.objects.filter(kind=pull_studies.name, dataset_name__in=[one.name for one in erasure.datasets])
    personal = [job.pk for job in pulls if Search.from_json(job.arguments["search"]).names_somebody]
    erasure.going.add(pulls.filter(pk__in=personal).exclude(state__in=ACTIVE))
    erasure.going.delete()


def _record(erasure: Erasure, user: User | None) -> None:
    note = f"A patient whom it learned from was erased on {timezone.localdate()}. Only training anew removes that."
    for model in ReportModel.objects.select_for_update().filter(pk__in=[model.pk for model in erasure.models]):
        if note not in model.notes:
            model.notes.append(note)
            model.save(update_fields=["notes"])
    trained = ", ".join(model.name for model in erasure.models) or "none"
    for dataset in erasure.datasets:
        record(
            user, Action.CHANGED, f"Erased a patient who withdrew. Models trained on them: {trained}", dataset=dataset
        )


def _overwrite_free_space() -> None:
    """SQLite leaves deleted rows in its free pages and its log. Postgres reuses such space by itself."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

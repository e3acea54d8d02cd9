"""Erasing a patient who withdraws: the one deletion that readings, models and signed reports do not stop.

What only their rows lead to goes before those do. The rest is found without them, so an erasure that is interrupted is
simply run again.
"""

from collections.abc import Sequence

from django.db.models import Q
from django.utils import timezone

from accounts.log import Action, record
from accounts.models import User
from annotation.review.sealing import unsealed
from errors import UserError
from jobs.models import ACTIVE, Job, Queue, State
from storage.files import PARTIAL
from studies.models import Conflict, Dataset, Image
from studies.patients.withdrawals import EVERY_DATASET, withdraw, withdraw_unstored, withdrawals_of
from training.batches import Example
from training.detectors.requests import jobs_reading
from training.models import EditorAnswer, Run
from training.trainer.folder import PARTS
from workflows.deletion import stored_files
from workflows.deletion.leftovers import remove_leftovers
from workflows.erasure import imports, job_records
from workflows.erasure.foreseeing import Erasure, NoSuchPatient, claim_to, foresee_erasure, rows_of


def erase(name: str, datasets: Sequence[Dataset] | None, user: User | None, issuer: str = "") -> Erasure:
    with stored_files.no_other_removal():
        try:
            erasure = foresee_erasure(name, datasets, issuer)
        except NoSuchPatient as error:
            if not withdrawals_of(claim_to(name, issuer)).exists():
                raise
            remove_leftovers(with_uploads=True)
            raise NoSuchPatient(f"{error} If this repeats an interrupted erasure, that is finished now.") from None
        jobs = job_records.given_the_patient(erasure.jobs, erasure.imports, erasure.recogniser)
        _require_quiet(erasure.datasets, jobs)
        _withdraw(erasure)
        job_records.strike_out(erasure.jobs, erasure.recogniser)
        for dataset in erasure.datasets:
            _remove_from_runs(dataset, erasure.going.ids(Image))
        with unsealed():
            _remove_rows(erasure, jobs)
            _record(erasure, user)
        remove_leftovers(with_uploads=True)
    return erasure


def _require_quiet(datasets: list[Dataset], given_the_patient: list[Job]) -> None:
    """A running job holds the patient's data in memory. Those beside the worklist are short, and heed withdrawals."""
    at_work = Q(dataset_name__in=[dataset.name for dataset in datasets]) | Q(pk__in=jobs_reading(datasets))
    jobs = Job.objects.filter(at_work, state__in=ACTIVE)
    running = (job for job in given_the_patient if job.state == State.RUNNING)
    if busy := jobs.exclude(queue__in=(Queue.DRAFTS, Queue.EXCHANGE)).first() or next(running, None):
        raise UserError(f"Job {busy.root().pk} is at work on {busy.dataset_name}. Let it end or cancel it first.")


def _withdraw(erasure: Erasure) -> None:
    for patient in erasure.patients:
        withdraw(patient, EVERY_DATASET if erasure.named is None else patient.dataset.name)
    if not erasure.patients:
        for name in [EVERY_DATASET] if erasure.named is None else map(str, erasure.named):
            withdraw_unstored(erasure.claim, name)
    for dataset in set(erasure.named or ()) - {patient.dataset for patient in erasure.patients}:
        for patient in (patient for patient in erasure.patients if patient.handle):
            withdraw(patient, dataset.name)


def _remove_from_runs(dataset: Dataset, image_ids: set[int]) -> None:
    """Examples and sample drafts are known by their image. A replaced image's could be anybody's, and go too."""
    if runs := list(dataset.runs.all()):
        staying = Image.objects.filter(study__dataset=dataset).exclude(pk__in=image_ids)
        digests = set(staying.values_list("digest", flat=True))
        for run in runs:
            _keep_only(run, digests)


def _keep_only(run: Run, digests: set[str]) -> None:
    stored_files.remove([*run.folder.path.glob(f"{PARTIAL}*"), *run.folder.path.glob("tmp*")])  # Of a killed export.

    def stays(example: Example) -> bool:
        return all(image.digest in digests for image in example.input.images.values())

    for part in (part for part in PARTS if run.folder.examples_file(part).exists()):
        examples = run.folder.examples(part)
        if not all(map(stays, examples)):
            run.exported_zip.unlink(missing_ok=True)
            run.folder.write_examples(part, filter(stays, examples))
    steps = run.folder.metrics()
    if [step["samples"].pop(digest) for step in steps for digest in step.get("samples", {}).keys() - digests]:
        run.folder.result_zip.unlink(missing_ok=True)
        run.folder.write_metrics(steps)


def _remove_rows(erasure: Erasure, jobs: list[Job]) -> None:
    going = rows_of(erasure.patients, erasure.recogniser.handles, erasure.named)  # With what was added meanwhile.
    going.add(Job.objects.filter(pk__in=[job.pk for job in jobs]))
    going.add(EditorAnswer.objects.filter(pair_set__dataset__in=erasure.datasets))  # They do not say whom they quote.
    folders = stored_files.folders_of(going)
    going.delete()
    origins = Conflict.objects.filter(dataset__in=erasure.named or Dataset.objects.all()).values_list("pk", "origin")
    naming = [pk for pk, origin in origins if erasure.recogniser.names(origin)]
    Conflict.objects.filter(pk__in=naming).update(origin=imports.FORGOTTEN)
    for found in erasure.imports:
        imports.forget(found)
    stored_files.remove(folders)


def _record(erasure: Erasure, user: User | None) -> None:
    note = f"A patient whom it learned from was erased on {timezone.localdate()}. Only training anew removes that."
    for model in erasure.models:
        row = type(model).objects.filter(pk=model.pk)
        if note not in (notes := row.select_for_update().values_list("notes", flat=True).get()):
            row.update(notes=[*notes, note])
    trained = ", ".join(model.name for model in erasure.models) or "none"
    what = f"Erased a patient who withdrew. Models trained on them: {trained}"
    for name in [dataset.name for dataset in erasure.datasets] or [""]:
        record(user, Action.CHANGED, what, dataset=name)

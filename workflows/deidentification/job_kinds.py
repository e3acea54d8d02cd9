from collections.abc import Sequence

from django.db import transaction

from accounts.log import Action, record
from jobs.kinds import job_kind
from jobs.models import Plan, Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.importing.frontal import choose_frontal_images
from studies.importing.stored_images import examine_older_images, images_with_text, strip_stored_images
from studies.labels.waiting_studies import hide_stored_keys
from studies.models import Dataset, Image
from training.models import EditorAnswer, Run
from workflows.deidentification.derived import clean_examples, clean_rows
from workflows.deidentification.sources import clean_patients, unsafe_columns
from workflows.deletion.dependents import Dependents
from workflows.deletion.leftovers import remove_leftovers
from workflows.deletion.stored_files import no_other_removal

PATIENTS_PER_BATCH = 100


def plan_deidentification(dataset: Dataset, keep: Sequence[str] = (), remove_images: bool = False) -> Plan:
    unsafe_columns(dataset, keep)
    return deidentify.plan(f"De-identify {dataset}", dataset=dataset.name, keep=list(keep), remove_images=remove_images)


@job_kind("deidentify")
def deidentify(job: RunningJob, dataset: str, keep: list[str], remove_images: bool) -> Result:
    own = Dataset.objects.named(dataset)
    unsafe, patients = unsafe_columns(own, keep), list(own.patients.order_by("pk").values_list("pk", flat=True))
    for batch in batches(job.track("Cleaning texts", patients, len(patients)), PATIENTS_PER_BATCH):
        clean_patients(own, batch, unsafe)
        clean_rows(batch)
    for run in Run.objects.filter(dataset=own):
        job.progress("Cleaning the runs' examples")
        clean_examples(run)
    EditorAnswer.objects.filter(pair_set__dataset=own).delete()
    hide_stored_keys(own)
    examine_older_images(job, Image.objects.filter(study__dataset=own))
    with_text = [] if own.clinical else _clean_images(job, own, remove_images)
    with no_other_removal():
        remove_leftovers()
    record(job.row.created_by, Action.CHANGED, "De-identified the stored studies", dataset=own)
    summary = f"Cleaned the texts of {own}. Columns dropped: {', '.join(unsafe) or 'none'}."
    if with_text:
        fate = "were removed from" if remove_images else "are kept until you have them removed. Look at"
        job.note(f"Images with burned-in text {fate} these studies: {', '.join(with_text)}.")
    return {"dropped": unsafe, "with_text": with_text, "summary": summary, "url": own.get_absolute_url()}


def _clean_images(job: RunningJob, dataset: Dataset, remove: bool) -> list[str]:
    """Returns the keys of the studies that show text. The copy may be the only one, so it goes only when asked."""
    strip_stored_images(job, dataset)
    found = list(images_with_text(job, dataset))
    keys = sorted({image.study.key for image in found})
    if remove:
        with transaction.atomic():
            Dependents(Image.objects.filter(pk__in=[image.pk for image in found])).delete()
            choose_frontal_images({image.study_id for image in found})
    return keys

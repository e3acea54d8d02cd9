from collections.abc import Sequence
from typing import Any, Self

from django.db import transaction

from accounts.log import Action, record
from accounts.models import User
from jobs.models import Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.importing.frontal import choose_frontal_images
from studies.importing.requests import keep_option
from studies.importing.stored_images import examine_older_images, images_with_text, strip_stored_images
from studies.labels.waiting_studies import hide_stored_keys
from studies.models import Dataset, Image
from studies.requests import OnDataset
from training.models import EditorAnswer, Run
from usecases.forms import launch_page
from usecases.requests import JobRequest, option
from workflows.deidentification.derived import clean_examples, clean_rows
from workflows.deidentification.sources import clean_patients, unsafe_columns
from workflows.deletion.dependents import Dependents
from workflows.deletion.leftovers import remove_leftovers
from workflows.deletion.stored_files import no_other_removal

PATIENTS_PER_BATCH = 100


@launch_page(
    "deidentify", "Data", 18, "De-identify a stored dataset", button="De-identify",
    preview="deidentification/preview.html",
)  # fmt: skip
class DeidentificationRequest(OnDataset, JobRequest):
    """Take names, numbers, dates and unsafe columns out of studies that an earlier version imported."""

    kind = "deidentify"

    keep: Sequence[str] = keep_option()
    remove_images: bool = option(
        "Otherwise they are only listed.", default=False, label="Delete images that have burned-in text"
    )

    def validate(self, user: User | None) -> Self:
        unsafe_columns(self.dataset, self.keep)
        return self

    def title(self) -> str:
        return f"De-identify {self.dataset}"

    def preview(self, user: User) -> dict[str, Any]:
        return {"unsafe": unsafe_columns(self.dataset, self.keep)}

    def run(self, job: RunningJob) -> Result:
        own = self.dataset
        unsafe, patients = (
            unsafe_columns(own, self.keep),
            list(own.patients.order_by("pk").values_list("pk", flat=True)),
        )
        for batch in batches(job.track("Cleaning texts", patients, len(patients)), PATIENTS_PER_BATCH):
            clean_patients(own, batch, unsafe)
            clean_rows(batch)
        for run in Run.objects.filter(dataset=own):
            job.progress("Cleaning the runs' examples")
            clean_examples(run)
        EditorAnswer.objects.filter(pair_set__dataset=own).delete()
        hide_stored_keys(own)
        examine_older_images(job, Image.objects.filter(study__dataset=own))
        with_text = [] if own.clinical else _clean_images(job, own, self.remove_images)
        with no_other_removal():
            remove_leftovers()
        record(job.row.created_by, Action.CHANGED, "De-identified the stored studies", dataset=own)
        summary = f"Cleaned the texts of {own}. Columns dropped: {', '.join(unsafe) or 'none'}."
        if with_text:
            fate = "were removed from" if self.remove_images else "are kept until you have them removed. Look at"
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

"""Writing a batch's images to the database, in a fixed number of queries."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction

from studies.images.storage import discard
from studies.importing.frontal import choose_frontal_images
from studies.importing.image_files import JUDGED_FIELDS
from studies.importing.ingestion import AdmittedFile
from studies.importing.models import FileOutcome
from studies.models import Image, Study

UNKNOWN_VIEWS = "Images that state no view, and look frontal"
JUDGED_LATERAL = "Images that state no view, and look lateral, which no model is shown"
NOT_CHESTS = "Radiographs that are not of the chest, which no model is shown"
COPIES = "Files whose pixels their study already has, which were not stored again"
NAME_TAKEN = "Its study already has an image of this name or UID, from another file."


def save_images(files: Sequence[tuple[Study, AdmittedFile]], remarks: Counter[str]) -> None:
    """Also chooses the studies' frontal images. A file that turns out not to fit its study is marked as skipped."""
    study_ids = {study.pk for study, _ in files}
    stored = list(Image.objects.filter(study__in=study_ids).order_by("-pk"))
    by_key = {(image.study_id, image.key): image for image in stored}
    by_pixels = {(image.study_id, image.pixel_digest): image for image in stored}
    written, spare = {}, []
    for study, file in files:
        if (image := file.image) is None:
            continue
        image.study = study
        namesake = by_key.get((study.pk, image.key))
        is_same_file = namesake and namesake.digest == image.digest
        twin = namesake if is_same_file else by_pixels.get((study.pk, image.pixel_digest))
        if namesake and namesake.pk and namesake.pk == file.replaces:
            by_pixels.pop((study.pk, namesake.pixel_digest), None)
        elif twin and twin.pk and not twin.path.exists():
            image.key = twin.key
        elif twin:
            file.image = twin
            spare.append(image)
            remarks[COPIES] += 1
            if _learns_from(twin, image):
                written[study.pk, twin.key] = twin
            continue
        elif namesake:
            file.outcome, file.reason = FileOutcome.SKIPPED, NAME_TAKEN
            continue
        written[study.pk, image.key] = by_key[study.pk, image.key] = by_pixels[study.pk, image.pixel_digest] = image
        if not (image.is_chest and image.view):
            remarks[NOT_CHESTS if not image.is_chest else JUDGED_LATERAL if image.looks_lateral else UNKNOWN_VIEWS] += 1
    Image.objects.bulk_create(
        written.values(),
        update_conflicts=True,
        unique_fields=["study", "key"],
        update_fields=["location", "digest", *JUDGED_FIELDS],
    )
    choose_frontal_images(study_ids)
    transaction.on_commit(lambda: discard(spare))


def _learns_from(image: Image, copy: Image) -> bool:
    """Takes the view that only the copy states, and the better rank. Says whether that changed it."""
    before = image.view, image.rank
    if copy.view and image.view in ("", "frontal"):
        image.view, image.frontal_score = copy.view, None
    image.rank = min(image.rank, copy.rank)
    return (image.view, image.rank) != before

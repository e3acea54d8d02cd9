"""Doing for images that an older release stored what an import now does as they come in."""

from collections.abc import Iterator
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from errors import UserError
from jobs.running import RunningJob
from storage.store_lock import storing
from studies.derived import carry_over
from studies.images.burned_in import has_burned_in_text
from studies.images.decoding import decode, decode_with_header
from studies.images.dicom_files import is_dicom, read_dicom
from studies.images.metadata import bare_dicom, bare_picture
from studies.images.storage import discard, store
from studies.importing.dicom import radiographs
from studies.importing.frontal import choose_frontal_images
from studies.importing.image_files import JUDGED_FIELDS, judged
from studies.models import Dataset, Image

BATCH = 100


def examine_older_images(job: RunningJob, images: QuerySet[Image]) -> int:
    """Judges those that have no digest of their pixels yet, and counts them. An unreadable one stays as it is."""
    examined = 0
    for batch in _in_batches(job, "Examining older images", images.filter(pixel_digest="")):
        judgements = {image: fields for image in batch if (fields := _judged_anew(image))}
        with transaction.atomic():
            for image, fields in judgements.items():
                # An import may have replaced its file meanwhile.
                Image.objects.filter(pk=image.pk, digest=image.digest).update(**fields)
            choose_frontal_images({image.study_id for image in judgements})
        examined += len(judgements)
    return examined


def images_with_text(job: RunningJob, dataset: Dataset) -> Iterator[Image]:
    """Those that an import would hold for their burned-in text. One that is marked was released by a person."""
    unpublished = Image.objects.filter(study__dataset=dataset, key__startswith="I-")  # The others keep their names.
    for batch in _in_batches(job, "Searching images for text", unpublished):
        yield from filter(_has_text, batch)


def strip_stored_images(job: RunningJob, dataset: Dataset) -> int:
    """Stores a research dataset's copies again without their pictures' metadata, and counts those that had any."""
    copies, stripped = Image.objects.filter(study__dataset=dataset, location__startswith="images/"), 0
    for batch in _in_batches(job, "Removing images' metadata", copies):
        for image in batch:
            if bare := _bare(image):
                with storing():
                    digest, location = store(*bare)
                    Image.objects.filter(pk=image.pk).update(digest=digest, location=location)
                discard([image])
                carry_over(image.study_id, image.digest, digest)
                stripped += 1
    return stripped


def _in_batches(job: RunningJob, activity: str, images: QuerySet[Image]) -> Iterator[list[Image]]:
    total, done, last = images.count(), 0, 0
    while total and (batch := list(images.filter(pk__gt=last).order_by("pk")[:BATCH])):
        job.progress(activity, done, total)
        yield batch
        done, last = min(done + len(batch), total), batch[-1].pk


def _judged_anew(image: Image) -> dict[str, object]:
    try:
        radiograph, header = decode_with_header(image.path)
    except UserError:
        return {}
    anew = judged(radiograph, header, image.view)
    # De-identification has removed the descriptions by which the body part may have been known.
    if header is None or radiographs.stated_chest(header) is None:
        anew.is_chest = image.is_chest
    return {name: getattr(anew, name) for name in JUDGED_FIELDS}


def _has_text(image: Image) -> bool:
    with suppress(UserError):
        radiograph, header = decode_with_header(image.path)
        is_marked = header is not None and radiographs.burned_in_mark(header) is not None
        return not is_marked and has_burned_in_text(radiograph, header)
    return False


def _bare(image: Image) -> tuple[bytes, str] | None:
    """None where the file has nothing to lose, or cannot be read."""
    with suppress(UserError):
        if not is_dicom(image.path):
            bare, ending = bare_picture(content := image.path.read_bytes(), decode(image.path))
            return None if bare == content else (bare, ending)
        dataset = read_dicom(image.path)
        pixel_data, bare = dataset.get("PixelData"), bare_dicom(dataset)
        return None if dataset.get("PixelData") == pixel_data else (bare, ".dcm")
    return None

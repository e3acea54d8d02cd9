"""Running a detector over studies, and storing what it finds."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from inference.detectors.models import Detection, Detector
from jobs.running import Kept, RunningJob
from storage.batching import batches
from storage.shared_cache import shared_cache
from studies.datasets.models import StudyQuerySet
from studies.images.screening import readable_studies
from studies.models import Dataset, Image, Patient, Study
from studies.patients.overlap import same_patients

IMAGES_PER_BATCH = 16
STUDIES_PER_QUERY = 500
"""As lists of ids: right after an import, Postgres plans subqueries as nested loops."""


def detect_studies(job: RunningJob, detector: Detector, studies: StudyQuerySet) -> int:
    """Stores what the detector lacks for the present images, out of fold for the patients that it learned from.

    Returns how many of the studies have scores: one whose image cannot be read is named in a note.
    """
    studies = studies.with_frontal()
    readable = readable_studies(job, sorted(studies.values_list("pk", flat=True)))
    stored = (detector.detections.current().filter(study__in=ids) for ids in batches(readable, STUDIES_PER_QUERY))
    scored = {pk for some in stored for pk in some.values_list("study", flat=True)}
    if pending := [pk for pk in readable if pk not in scored]:
        from inference.detectors.network import DetectorNetwork

        job.progress("Loading the detector")
        kept, fold_of = job.kept or Kept(), folds_of(detector, studies)
        network = kept.get(
            "detector", detector.folder, lambda: nullcontext(DetectorNetwork.load(detector.folder, shared_cache()))
        )
        for images in frontal_images(job, "Scoring images", pending):
            folds = [fold_of.get(image.study.patient_id) for image in images]
            about = ({"study_id": image.study_id, "image_digest": image.digest} for image in images)
            Detection.objects.bulk_create(
                [
                    Detection(detector=detector, out_of_fold=fold is not None, **source, **vars(found))
                    for source, fold, found in zip(about, folds, network.detect(images, folds), strict=True)
                ],
                update_conflicts=True,
                unique_fields=["detector", "study"],
                update_fields=["image_digest", "scores", "subtypes", "heat_maps", "out_of_fold"],
            )
    return len(readable)


def folds_of(detector: Detector, studies: StudyQuerySet) -> dict[int, int]:
    """By patient, for those of the studies whom the detector learned from, here or in another dataset."""
    numbers, folds = dict(detector.folds.values_list("patient", "number")), {}
    others = Patient.objects.filter(dataset__in=list(detector.datasets.all()))
    for dataset in Dataset.objects.filter(pk__in=set(studies.values_list("dataset", flat=True))):
        for own, other in sorted(same_patients(dataset, studies, others)):
            if other in numbers:
                folds[own] = numbers.get(own, numbers[other])
    return folds


def frontal_images(job: RunningJob, activity: str, study_ids: Sequence[int]) -> Iterator[list[Image]]:
    """In batches, with progress."""
    for number, ids in enumerate(batches(study_ids, IMAGES_PER_BATCH)):
        job.progress(activity, number * IMAGES_PER_BATCH, len(study_ids))
        frontal = list(Study.objects.filter(pk__in=ids).values_list("frontal_image", flat=True))
        if images := list(Image.objects.filter(pk__in=frontal).select_related("study").order_by("study")):
            yield images

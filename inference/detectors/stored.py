"""Reading what detectors have stored. Nothing here needs torch."""

import numpy as np
from django.db.models import Count, Q

from accounts.models import User
from errors import UserError
from inference.detectors.heat_maps import unpack
from inference.detectors.models import Detection, Detector, DetectorQuerySet
from studies.access import datasets_for
from studies.models import Dataset, Study


def detectors_for(user: User) -> DetectorQuerySet:
    """A detector goes with its datasets: its figures are about all of them."""
    return Detector.objects.finished().exclude(datasets__in=Dataset.objects.exclude(pk__in=datasets_for(user)))


def require_own(user: User, detector: Detector) -> None:
    """Its calibration holds wherever it is used, so only someone who was given all of that may change it."""
    others = Dataset.objects.exclude(pk__in=datasets_for(user))
    if detector.detections.filter(study__dataset__in=others).exists():
        raise UserError(f"{detector} is also used in a dataset that you were not given. Ask an administrator.")


def best_detector(dataset: Dataset) -> Detector | None:
    """The latest with any skill that was fitted on this dataset, else the latest that has scored its studies."""
    skilled = Detector.objects.finished().alias(skills=Count("calibrations", Q(calibrations__skilled=True)))
    candidates = skilled.filter(skills__gt=0).order_by("-pk")
    scored = (each for each in candidates if each.detections.filter(study__dataset=dataset).exists())
    return candidates.filter(datasets=dataset).first() or next(scored, None)


def heat_map(detector: Detector, study: Study, finding: str) -> np.ndarray | None:
    """Rows by columns, from 0 to 1, over the whole of the study's frontal image. None where that has no scores."""
    stored = Detection.objects.current().filter(detector=detector, study=study).values_list("heat_maps", flat=True)
    packed = (stored.first() or {}).get(finding)
    return unpack(packed) if packed else None

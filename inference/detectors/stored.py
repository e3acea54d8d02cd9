"""Reading what detectors have stored. Nothing here needs torch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, Q, QuerySet

from accounts.models import User
from errors import UserError
from inference.detectors.heat_maps import unpack
from inference.detectors.models import Detection, Detector, DetectorCalibration, DetectorQuerySet
from studies.access import datasets_for
from studies.findings import Subtype
from studies.models import Dataset, Study


@dataclass(frozen=True)
class Detected:
    """A detector's word on one finding in one image."""

    probability: float
    passes: bool
    """Whether that is above the operating point."""
    subtype: Subtype
    """With a side or a grade only where validation showed skill for it, and the detector is sure enough."""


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


def skilled_calibrations(detector: Detector) -> dict[str, DetectorCalibration]:
    return {each.finding: each for each in detector.calibrations.filter(skilled=True).defer("curves")}


def detected_in(detector: Detector, studies: QuerySet[Study] | Iterable[int]) -> dict[int, dict[str, Detected]]:
    """By study and finding. Findings without skill are left out, and studies whose present image has no scores."""
    calibrations = skilled_calibrations(detector)
    rows = detector.detections.current().filter(study__in=studies).values_list("study", "scores", "subtypes")
    return {study: calibrated(scores, subtypes, calibrations) for study, scores, subtypes in rows.iterator()}


def calibrated(
    scores: Mapping[str, float], subtypes: Mapping[str, str], calibrations: Mapping[str, DetectorCalibration]
) -> dict[str, Detected]:
    detected = {}
    for finding, calibration in calibrations.items():
        probability, guess = calibration.probability(scores[finding]), Subtype.parse(subtypes.get(finding, finding))
        grade, side = guess.grade if calibration.grade_skilled else "", guess.side if calibration.side_skilled else ""
        detected[finding] = Detected(probability, probability > calibration.threshold, Subtype(finding, grade, side))
    return detected


def heat_map(detector: Detector, study: Study, finding: str) -> np.ndarray | None:
    """Rows by columns, from 0 to 1, over the whole of the study's frontal image. None where that has no scores."""
    stored = Detection.objects.current().filter(detector=detector, study=study).values_list("heat_maps", flat=True)
    packed = (stored.first() or {}).get(finding)
    return unpack(packed) if packed else None

"""The points of a stored ROC curve, and choosing one."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction

from accounts.log import Action, record
from accounts.models import User
from errors import UserError
from inference.calibrations import BaseCalibration
from inference.detectors.models import Detector, DetectorCalibration
from inference.guidance.points import points_stored
from inference.models import Calibration, ReportModel
from studies.findings import TARGET_FINDINGS

LEAST_SPECIFICITY = 0.5


@dataclass(frozen=True)
class Point:
    threshold: float
    """A probability."""
    sensitivity: float
    specificity: float
    intervals: dict[str, list[float]]
    """The 95% intervals of those two, by name."""

    def estimate(self, name: str) -> dict[str, Any]:
        low, high = self.intervals[name]
        return {"value": getattr(self, name), "low": low, "high": high}


def points_of(calibration: DetectorCalibration) -> list[Point]:
    """By rising specificity. The last has no false alarm."""
    return [Point(**point) for point in calibration.curves.get("roc", ())]


def point_at(calibration: DetectorCalibration, specificity: float) -> Point:
    """The most sensitive one with at least this specificity."""
    if not LEAST_SPECIFICITY <= specificity <= 1:
        raise UserError(f"A specificity of {specificity:g} is outside [{LEAST_SPECIFICITY}, 1]. Write 90% as 0.9.")
    if not calibration.skilled:
        raise UserError(
            f"{calibration.detector} shows no skill for {calibration.finding}, so it has no operating point."
        )
    return next(point for point in points_of(calibration) if point.specificity >= specificity - 1e-9)


def present_point(calibration: DetectorCalibration) -> Point:
    return min(points_of(calibration), key=lambda point: abs(point.threshold - calibration.threshold))


def move_to(calibration: DetectorCalibration, point: Point) -> None:
    """The caller saves it."""
    calibration.threshold, calibration.specificity = point.threshold, point.specificity
    calibration.evidence |= {name: point.estimate(name) for name in ("sensitivity", "specificity")}


@transaction.atomic
def set_operating_point(
    detector: Detector, finding: str, specificity: float, user: User | None
) -> tuple[DetectorCalibration, Point]:
    if not (calibration := detector.calibrations.select_for_update().filter(finding=finding).first()):
        learned = ", ".join(detector.calibrations.values_list("finding", flat=True))
        raise UserError(f"{detector} has not learned {finding!r}. Choose from {learned}.")
    move_to(calibration, point := point_at(calibration, specificity))
    calibration.chosen_specificity = specificity
    calibration.save()
    update_guided_models(detector)
    what = f"Set the operating point of {detector} for {finding} to a specificity of {point.specificity:.1%}"
    record(user, Action.CHANGED, what, dataset=calibration.dataset or "")
    return calibration, point


def update_guided_models(detector: Detector) -> None:
    for model in detector.guided_models.all():
        guide_by(detector, model)


@transaction.atomic
def guide_by(detector: Detector, model: ReportModel) -> None:
    """Gives the model the detector's operating points, or those at a specificity of its own.

    That never loosens a finding beyond the targets, each of which would add its false alarms to the drafts.
    """
    ReportModel.objects.select_for_update(no_key=True).get(pk=model.pk)
    specificity, points = model.lineage["specificity"], []
    for each in detector.calibrations.all():
        if each.skilled and specificity and (each.finding in TARGET_FINDINGS or specificity > each.specificity):
            move_to(each, point_at(each, specificity))
        each.evidence["qualifiers"] = each.qualifiers
        shared = {field.attname: getattr(each, field.attname) for field in BaseCalibration._meta.fields}
        points.append(Calibration(model=model, **shared))
    model.calibrations.all().delete()
    Calibration.objects.bulk_create(points)
    points_stored(model, detector.fitted_patients.values_list("pk", flat=True))


def per_thousand(calibration: DetectorCalibration, point: Point) -> dict[str, Any]:
    """Of 1,000 studies in which the finding is as common as in those that it was calibrated on."""
    positives = round(1000 * calibration.evidence["prevalence"])
    sensitivities, specificities = (point.estimate(name).values() for name in ("sensitivity", "specificity"))
    caught = [round(positives * each) for each in sensitivities]
    alarms = [round((1000 - positives) * (1 - each)) for each in specificities]
    return {
        "positives": positives,
        "caught": dict(zip(("value", "low", "high"), caught, strict=True)),
        "missed": positives - caught[0],
        "false_alarms": dict(zip(("value", "high", "low"), alarms, strict=True)),
    }

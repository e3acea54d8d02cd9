import math
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from accounts.paging import page_of
from accounts.roles import Role, UserRequest, role_required
from inference.detectors.models import Detector, DetectorCalibration
from inference.detectors.operating_points import (
    LEAST_SPECIFICITY,
    Point,
    per_thousand,
    point_at,
    present_point,
    set_operating_point,
)
from inference.detectors.stored import detectors_for, require_own
from jobs.errors import UserError
from studies.access import blindings_of
from training.detectors.charts import reliability_chart, roc_chart


class DialForm(forms.Form):
    percent = forms.FloatField(min_value=100 * LEAST_SPECIFICITY, max_value=100)

    def specificity(self) -> float:
        if not self.is_valid():
            raise UserError(f"Give a specificity from {LEAST_SPECIFICITY:.0%} to 100%.")
        return float(self.cleaned_data["percent"]) / 100

    @staticmethod
    def position_of(point: Point) -> str:
        """The half per cent that leads to this point again."""
        return f"{math.floor(200 * point.specificity + 1e-6) / 2:g}"


@role_required(Role.RESEARCHER)
def detector_list(request: UserRequest) -> HttpResponse:
    detectors = detectors_for(request.user).prefetch_related("datasets")
    return render(request, "detectors/list.html", {"page": page_of(request, detectors)})


@role_required(Role.RESEARCHER)
def detector_page(request: UserRequest, detector_id: int) -> HttpResponse:
    detector = get_object_or_404(detectors_for(request.user), pk=detector_id)
    context: dict[str, Any] = {"detector": detector, "withheld": _is_withheld(request, detector)}
    if not context["withheld"]:
        context["calibrations"] = calibrations = list(detector.calibrations.all())
        skilled = {each.finding: each for each in calibrations if each.skilled}
        if shown := skilled.get(request.GET.get("finding", "")) or next(iter(skilled.values()), None):
            context |= _dial(shown, present_point(shown)) | {"reliability": reliability_chart(shown)}
    return render(request, "detectors/detector.html", context)


@role_required(Role.RESEARCHER)
def dial(request: UserRequest, detector_id: int, finding: str) -> HttpResponse:
    """GET shows what a specificity would mean, and POST makes it the operating point."""
    detector = get_object_or_404(detectors_for(request.user), pk=detector_id)
    if _is_withheld(request, detector):
        raise PermissionDenied("Its curves may count cases that you are reading. Lock your answers first.")
    calibration = get_object_or_404(detector.calibrations, finding=finding, skilled=True)
    form = DialForm(request.POST if request.method == "POST" else request.GET)
    if request.method != "POST":
        point = point_at(calibration, form.specificity()) if form.is_valid() else present_point(calibration)
        return render(request, "detectors/detector.html#point", _dial(calibration, point))
    try:
        require_own(request.user, detector)
        _, point = set_operating_point(detector, finding, form.specificity(), request.user)
        messages.success(request, f"The operating point now has a specificity of {point.specificity:.1%}.")
    except UserError as error:
        messages.error(request, str(error))
    return redirect(reverse("detectors:detector", args=[detector.pk], query={"finding": finding}))


def _is_withheld(request: UserRequest, detector: Detector) -> bool:
    """Its figures were stored for whole datasets, and cannot leave a reader's cases out."""
    return blindings_of(request.user).filter(study__dataset__in=detector.datasets.all()).exists()


def _dial(calibration: DetectorCalibration, point: Point) -> dict[str, Any]:
    return {
        "shown": calibration,
        "point": point,
        "rates": {name: point.estimate(name) for name in ("sensitivity", "specificity")},
        "is_set": point == present_point(calibration),
        "counts": per_thousand(calibration, point),
        "roc": roc_chart(calibration, point),
        "position": DialForm.position_of(point),
    }

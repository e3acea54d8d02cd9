import math
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from matplotlib.ticker import PercentFormatter

from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from evaluation.charts import COLOURS, Chart, drawing
from inference.detectors.models import Detector, DetectorCalibration
from inference.detectors.operating_points import (
    LEAST_SPECIFICITY,
    Point,
    per_thousand,
    point_at,
    points_of,
    present_point,
)
from inference.detectors.stored import detectors_for
from storage.paging import page_of
from studies.access import blindings_of
from training.detectors.requests import OperatingPointRequest

CHANCE: dict[str, Any] = {"color": "#aab3bf", "linewidth": 1, "linestyle": "--"}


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
        asked = OperatingPointRequest(detector=detector, finding=finding, specificity=form.specificity())
        messages.success(request, asked.submit(request.user)["summary"])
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


def roc_chart(calibration: DetectorCalibration, tried: Point) -> Chart:
    points, present = points_of(calibration), present_point(calibration)
    alarms = [1 - point.specificity for point in points]
    with drawing("ROC curve, with the operating point", width=4.4, height=3.5) as (chart, axes):
        axes.plot([0, 1], [0, 1], **CHANCE)
        lows, highs = zip(*(point.intervals["sensitivity"] for point in points), strict=True)
        axes.fill_between(alarms, lows, highs, color=COLOURS[0], alpha=0.15, linewidth=0, label="95% interval")
        axes.plot([1, *alarms, 0], [1, *(point.sensitivity for point in points), 0], color=COLOURS[0])
        axes.plot(1 - present.specificity, present.sensitivity, "o", color="black", label="Operating point")
        if tried != present:
            axes.plot(1 - tried.specificity, tried.sensitivity, "D", color=COLOURS[1], label="Not set yet")
        axes.set(xlabel="False alarms (1 − specificity)", ylabel="Sensitivity", xlim=(-0.02, 1), ylim=(0, 1.02))
        axes.legend(loc="lower right")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    return chart


def reliability_chart(calibration: DetectorCalibration) -> Chart:
    bins = calibration.curves["reliability"]
    expected = [each["expected"] for each in bins]
    value, low, high = ([each["observed"][key] for each in bins] for key in ("value", "low", "high"))
    reach = min(1, 1.1 * max(*expected, *high))
    with drawing("Reliability curve", width=4.4, height=3.5) as (chart, axes):
        axes.plot([0, reach], [0, reach], **CHANCE)
        axes.vlines(expected, low, high, color=COLOURS[0], linewidth=1)
        axes.plot(expected, value, "o-", color=COLOURS[0], markersize=4)
        axes.set(xlabel="The detector's probability", ylabel="Studies with the finding")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return chart


app_name = "detectors"
urlpatterns = [
    path("detectors/", detector_list, name="list"),
    path("detectors/<int:detector_id>/", detector_page, name="detector"),
    path("detectors/<int:detector_id>/<slug:finding>/operating-point/", dial, name="dial"),
]

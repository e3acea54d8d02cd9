"""A guided model's operating points are its calibrations. Its drafts record their digest."""

from collections.abc import Iterable

from django.db import transaction
from django.dispatch import Signal

from inference.models import Calibration, ReportModel
from storage.disk_cache import cache_key

guidance_changed = Signal()
"""Its argument `model` has other operating points now, so that the drafts which it has are out of date."""


def digest_of(calibrations: Iterable[Calibration]) -> str:
    points = sorted(
        (each.finding, float(each.slope), float(each.intercept), each.threshold, each.qualifiers)
        for each in calibrations
        if each.skilled
    )
    return cache_key(points)[:32]


@transaction.atomic
def points_stored(model: ReportModel, patient_ids: Iterable[int]) -> None:
    """Call it after writing a guided model's calibrations, with the patients that they rest on."""
    links = ReportModel.fitted_patients.through
    new = [links(reportmodel=model, patient_id=pk) for pk in set(patient_ids)]
    links.objects.bulk_create(new, ignore_conflicts=True)
    model.guidance = digest_of(model.calibrations.all())
    if ReportModel.objects.filter(pk=model.pk).exclude(guidance=model.guidance).update(guidance=model.guidance):
        guidance_changed.send(None, model=model)

"""The patient's earlier studies, and the images beside the report."""

from copy import copy
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, When

from accounts.models import User
from evaluation.calibration.heat_maps import heat_maps_of
from inference.best_scores import BestScores
from reporting.review.models import Review, SignedReport
from studies.access import blindings_of, identities_for, viewable_studies
from studies.images.panes import Pane, panes_of
from studies.models import Conflict, Image, ReportVersion, Study
from studies.reports.versions import current_versions

MOST_PRIORS = 9


@dataclass(frozen=True)
class Prior:
    study: Study
    date: date | None
    """The true one, for a user who may know it."""
    is_earlier: bool
    """False where a missing date or time leaves open which of the two came first."""
    signed: SignedReport | None = None
    imported: str = ""
    is_preliminary: bool = False
    blinded: bool = False

    @property
    def name(self) -> str:
        if not self.date:
            return f"{self.study} (no date)"
        return f"{self.date.day} {self.date:%b %Y}" + (f", {self.study.time:%H:%M}" if self.study.time else "")


def priors_of(study: Study, user: User) -> list[Prior]:
    """The patient's earlier chests, the latest first. None while it is in question whose either study is."""
    earlier, undecided = Q(pk=study.pk), Q()
    if study.date:
        earlier = Q(date__lt=study.date) | (Q(date=study.date, time__lt=study.time) if study.time else earlier)
        undecided = Q(date=None) | Q(date=study.date) & (Q(time=None) | Q(time=study.time) if study.time else Q())
    has_chest = Exists(Image.objects.filter(study=OuterRef("pk"), is_chest=True))
    own = viewable_studies(user).filter(has_chest, patient=study.patient_id).exclude(pk=study.pk)
    found = own.annotate(is_earlier=Case(When(earlier, then=True), default=False))
    latest_first = (F("date").desc(nulls_last=True), F("time").desc(nulls_last=True), "-pk")
    studies: list[Any] = list(
        found.filter(earlier | undecided if study.date else Q())
        .select_related("report", "signed_report")
        .prefetch_related("signed_report__addenda", "report_versions")
        .order_by(*latest_first)[:MOST_PRIORS]
    )
    disputed = Conflict.objects.disputing([study, *studies])
    if study.pk in disputed:
        return []
    dates = dict(identities_for(user).filter(study__in=studies).values_list("study", "date"))
    blinded = set(blindings_of(user).filter(study__in=studies).values_list("study", flat=True))
    return [
        _prior(each, dates.get(each.pk) or each.date, each.is_earlier, each.pk in blinded)
        for each in studies
        if each.pk not in disputed
    ]


def _prior(study: Study, day: date | None, is_earlier: bool, blinded: bool) -> Prior:
    if blinded:
        return Prior(study, day, is_earlier, blinded=True)
    report, versions = getattr(study, "report", None), current_versions(list(study.report_versions.all()))
    is_preliminary = any(version.status == ReportVersion.Status.PRELIMINARY for version in versions[:1])
    return Prior(
        study, day, is_earlier, getattr(study, "signed_report", None), report.text if report else "", is_preliminary
    )


def panes_for(review: Review, prior: Prior | None = None) -> list[Pane]:
    """The study's images, or its frontal one beside the prior's."""
    study = copy(review.study)
    seen = review.image_seen_by_model
    study.frontal_image = seen or study.frontal_image  # A later import may have chosen another.
    panes = panes_of(study)
    if seen:
        panes[0] = replace(panes[0], name=f"{panes[0].name} · seen by the model")
    digests = [each for each in review.draft.seen.values() if isinstance(each, str)] if review.draft else []
    shown = set(Image.objects.filter(digest__in=digests).values_list("pk", flat=True))
    panes[1:] = _marked(panes[1:], shown)
    if review.has_late_images:
        late = set(review.late_images().values_list("pk", flat=True))
        panes = [
            replace(each, name=f"{each.name} · came after signing") if each.image_id in late else each for each in panes
        ]
    if study.frontal_image_id and study.frontal_image_id == review.study.frontal_image_id:
        best = BestScores.at_hand(review.study.dataset, review.model)
        panes[0] = replace(panes[0], heat_maps=heat_maps_of(review.study, best))
    if prior is None:
        return panes
    when = "Earlier" if prior.is_earlier else "Earlier or later"
    earlier = [
        replace(pane, name=f"{when}: {prior.name} · {pane.name}") for pane in _marked(panes_of(prior.study), shown)
    ]
    return panes[:1] + earlier[:1]


def _marked(panes: list[Pane], shown: set[int]) -> list[Pane]:
    return [
        replace(pane, name=f"{pane.name} · seen by the model") if pane.image_id in shown else pane for pane in panes
    ]

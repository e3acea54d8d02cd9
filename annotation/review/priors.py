"""The patient's earlier studies, and the images beside the report."""

from copy import copy
from dataclasses import dataclass, replace
from datetime import date

from django.db.models import F, Q

from accounts.models import User
from annotation.review.models import Review, SignedReport
from studies.access import blindings_of, identities_for, viewable_studies
from studies.images.panes import Pane, panes_of
from studies.models import Study

MOST_PRIORS = 9


@dataclass(frozen=True)
class Prior:
    study: Study
    date: date | None
    """The true one, for a user who may know it."""
    signed: SignedReport | None = None
    imported: str = ""
    blinded: bool = False

    @property
    def name(self) -> str:
        return f"{self.date.day} {self.date:%b %Y}" if self.date else f"{self.study} (no date)"


def priors_of(study: Study, user: User) -> list[Prior]:
    """The latest first. Where dates are equal or unknown, the order of import decides."""
    imported_before = Q(pk__lt=study.pk)
    earlier = (
        Q(date__lt=study.date) | (imported_before & (Q(date=study.date) | Q(date=None)))
        if study.date
        else imported_before
    )
    found = viewable_studies(user).filter(earlier, patient=study.patient_id).select_related("report", "signed_report")
    studies = list(
        found.prefetch_related("signed_report__addenda").order_by(F("date").desc(nulls_last=True), "-pk")[:MOST_PRIORS]
    )
    dates = dict(identities_for(user).filter(study__in=studies).values_list("study", "date"))
    blinded = set(blindings_of(user).filter(study__in=studies).values_list("study", flat=True))
    return [_prior(each, dates.get(each.pk) or each.date, each.pk in blinded) for each in studies]


def _prior(study: Study, day: date | None, blinded: bool) -> Prior:
    if blinded:
        return Prior(study, day, blinded=True)
    report = getattr(study, "report", None)
    return Prior(study, day, getattr(study, "signed_report", None), report.text if report else "")


def panes_for(review: Review, prior: Prior | None = None) -> list[Pane]:
    """The study's images, or its frontal one beside the prior's."""
    study = copy(review.study)
    seen = review.image_seen_by_model
    study.frontal_image = seen or study.frontal_image  # A later import may have chosen another.
    panes = panes_of(study)
    if seen:
        panes[0] = replace(panes[0], name=f"{panes[0].name} · seen by the model")
    if prior is None:
        return panes
    earlier = [replace(pane, name=f"Earlier: {prior.name} · {pane.name}") for pane in panes_of(prior.study)]
    return panes[:1] + earlier[:1]

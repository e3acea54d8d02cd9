"""Signing a report, rejecting a draft, and adding an addendum. Each is safe to send twice."""

from uuid import UUID, uuid4

from django.db import transaction

from accounts.log import Action, record
from accounts.models import User
from errors import UserError
from reporting.exchange.outbox import follow_signing
from reporting.feedback.publishing import publish
from reporting.review.claims import full_name
from reporting.review.editing import ReportEdit, lock_as_shown, replace_text
from reporting.review.enlisting import last_image_of
from reporting.review.models import Addendum, Communication, DraftOutcome, Rejection, Review, SignedReport, Status
from reporting.review.suggestions import own_words
from studies.reports.sections import refuse_long_report


@transaction.atomic
def sign(
    review: Review,
    signer: User,
    edit: ReportEdit | None = None,
    simulated: bool = False,
    communication: Communication | None = None,
    last_image: int | None = None,
) -> SignedReport:
    """Signs the edit's text, or without one the text as it is stored. `last_image` is the last that the signer had."""
    stored = Review.objects.select_for_update().get(pk=review.pk)
    if stored.is_signed and (edit is None or edit.matches(stored)) and stored.study.signed_report.signer == signer:
        return stored.study.signed_report
    lock_as_shown(review, signer, edit)
    findings, impression, draft = review.findings.strip(), review.impression.strip(), review.draft
    if not (findings or impression):
        raise UserError("The report is empty. Write its findings or its impression, then sign.")
    report = SignedReport.objects.create(
        study=review.study,
        findings=findings,
        impression=impression,
        outcome=_outcome(review),
        draft=draft,
        draft_findings=draft.findings if draft else "",
        draft_impression=draft.impression if draft else "",
        model=draft.model if draft else None,
        model_name=draft.model.name if draft else "",
        signer=signer,
        signer_name=full_name(signer),
        seconds=review.seconds,
        simulated=simulated,
    )
    review.status, review.signed = Status.SIGNED, report.signed
    review.claimant = review.claim_lapses = None
    review.rank_by(findings, impression)
    review.save()
    note_images_seen(review, last_image_of(review.study) if last_image is None else last_image)
    if communication:
        communication.report = report
        communication.save()
    publish(report)
    _record_signature(report, signer, f"Report {report.pk}")
    follow_signing(report, signer)
    return report


def note_images_seen(review: Review, last_image: int | None) -> None:
    """Later ones have not been read."""
    if last_image is not None:
        is_late = review.study.images.filter(pk__gt=last_image).exists()
        Review.objects.filter(pk=review.pk).update(last_image=last_image, has_late_images=is_late)


def _outcome(review: Review) -> DraftOutcome:
    if review.draft is None:
        return DraftOutcome.BY_HAND
    if review.status == Status.REJECTED:
        return DraftOutcome.REJECTED
    written = (review.findings.split(), review.impression.split())
    drafted = (review.draft.findings.split(), review.draft.impression.split())
    return DraftOutcome.UNCHANGED if written == drafted else DraftOutcome.EDITED


@transaction.atomic
def reject(
    review: Review, user: User, reason: str, edit: ReportEdit | None = None, simulated: bool = False
) -> Rejection:
    """Clears the model's sentences, and keeps the clinician's. An urgent study stays urgent until it is reported."""
    if not (reason := reason.strip()):
        raise UserError("Say why you reject the draft.")
    Review.objects.select_for_update().get(pk=review.pk)
    if repeated := Rejection.objects.filter(review=review, clinician=user, reason=reason).first():
        return repeated
    lock_as_shown(review, user, edit)
    if review.status != Status.DRAFTED or review.draft is None:
        raise UserError("This study has no draft to reject. Report it by hand.")
    replace_text(review, *own_words(review))
    review.status, review.claimant, review.claim_lapses = Status.REJECTED, None, None
    review.save()
    return Rejection.objects.create(
        review=review,
        model=review.draft.model,
        clinician=user,
        reason=reason,
        seconds=review.seconds,
        simulated=simulated,
    )


@transaction.atomic
def add_addendum(report: SignedReport, signer: User, text: str, uuid: UUID | None = None) -> Addendum:
    if not (text := text.strip()):
        raise UserError("The addendum is empty. Write the correction, then sign it.")
    refuse_long_report(text)
    addendum, is_new = Addendum.objects.get_or_create(
        uuid=uuid or uuid4(),
        defaults={"report": report, "text": text, "signer": signer, "signer_name": full_name(signer)},
    )
    if (addendum.report, addendum.signer, addendum.text) != (report, signer, text):
        return add_addendum(report, signer, text)  # The form was used again, for other words.
    if is_new:
        publish(report)
        _record_signature(report, signer, f"Addendum {addendum.pk} to report {report.pk}")
        follow_signing(report, signer)
    return addendum


def _record_signature(report: SignedReport, signer: User, what: str) -> None:
    record(signer, Action.SIGNED, what, dataset=report.study.dataset, study=report.study)

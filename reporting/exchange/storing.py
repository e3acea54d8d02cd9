"""Storing one version of a signed report in the PACS, under its original study."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts.log import Action, record
from clients.dicomweb import Pacs
from errors import UserError
from reporting.exchange.document import Subject
from reporting.exchange.gathering import document_of
from reporting.exchange.models import Delivery

FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(hours=1)


def store(delivery: Delivery, pacs: Pacs) -> None:
    """Its UID comes from its signature, and the PACS is asked for that first, so nothing is stored twice."""
    from reporting.exchange.structured_report import structured_report

    report = delivery.report
    document = document_of(report, list(report.addenda.filter(pk__lte=delivery.addendum_id or 0)))
    _require_original(document.subject, pacs)
    pacs.store(structured_report(document))
    with transaction.atomic():
        if Delivery.objects.filter(pk=delivery.pk, stored=None).update(stored=timezone.now(), next_try=None, error=""):
            what = f"Stored {'an addendum to ' * bool(delivery.addendum_id)}signed report {report.pk} in the PACS"
            record(delivery.sender, Action.EXPORTED, what, dataset=report.study.dataset, study=report.study)


def postpone(delivery: Delivery, error: str) -> None:
    wait = min(LONGEST_WAIT, FIRST_WAIT * 2 ** min(delivery.tries, 10))
    undelivered = Delivery.objects.filter(pk=delivery.pk, stored=None)
    undelivered.update(error=error, tries=F("tries") + 1, next_try=timezone.now() + wait)


def give_up(delivery: Delivery, error: str) -> None:
    """Until somebody sends it again."""
    Delivery.objects.filter(pk=delivery.pk, stored=None).update(error=error, next_try=None)


def _require_original(subject: Subject, pacs: Pacs) -> None:
    """A PACS would make a new study for a report that fits none, or file it under a patient who is not its own."""
    listed = pacs.studies({"StudyInstanceUID": subject.study_uid})
    patients = {match.get("PatientID", "") for match in listed if match["StudyInstanceUID"] == subject.study_uid}
    if not patients:
        raise UserError("The PACS has no study with this UID. Send the images there first.")
    if subject.patient_id not in patients:
        raise UserError("The PACS has this study under another patient id now. Have its administrator look into that.")

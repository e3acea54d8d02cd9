"""Delivering one version of a signed report: to the PACS, under its original study, or to the RIS."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts.log import Action, record
from clients import mllp
from clients.dicomweb import Pacs
from clients.dimse import c_store
from errors import EndpointError, UserError
from reporting.exchange.document import Subject
from reporting.exchange.gathering import document_of
from reporting.exchange.models import Delivery, Destination
from reporting.exchange.oru import result_message
from reporting.exchange.outbox import destinations
from studies.pacs.endpoint import configured_pacs

FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(hours=1)


def store(delivery: Delivery) -> None:
    """Its UID and its message's id come from its signature, so one that is sent again is known as the same."""
    from reporting.exchange.structured_report import structured_report

    report, timeout = delivery.report, settings.PACS_TIMEOUT_SECONDS
    document = document_of(report, list(report.addenda.filter(pk__lte=delivery.addendum_id or 0)))
    if delivery.destination not in destinations():
        raise EndpointError(f"The operator has set no {delivery.get_destination_display()}.")
    if delivery.destination == Destination.RIS:
        mllp.send(settings.RIS_ADDRESS, result_message(document), timeout)
    elif settings.PACS_URL:
        _require_original(document.subject, pacs := configured_pacs())
        pacs.store(structured_report(document))
    else:
        c_store(settings.PACS_STORE_ADDRESS, structured_report(document), timeout)
    with transaction.atomic():
        if Delivery.objects.filter(pk=delivery.pk, stored=None).update(stored=timezone.now(), next_try=None, error=""):
            what = f"Stored {'an addendum to ' * bool(delivery.addendum_id)}signed report {report.pk}"
            what += f" in the {delivery.get_destination_display()}"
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

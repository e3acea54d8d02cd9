"""Which signed reports are to be sent. The wish is recorded with the signature, so neither is lost alone."""

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import User
from errors import UserError
from reporting.exchange.models import Delivery, Destination, SendOnSigning
from reporting.review.models import SignedReport
from studies.models import Conflict, Dataset, Identity, Study

IN_QUESTION = "Its study has arrived again under another patient. Have that settled on the dataset's Imports tab."


def destinations() -> list[Destination]:
    known = {Destination.PACS: settings.PACS_URL or settings.PACS_STORE_ADDRESS, Destination.RIS: settings.RIS_ADDRESS}
    return [destination for destination, address in known.items() if address]


def where_to() -> str:
    return " and ".join(f"the {each.label}" for each in destinations() or [Destination.PACS])


def dataset_obstacle(dataset: Dataset) -> str:
    """Why none of its reports can be sent, or ""."""
    if not dataset.clinical:
        return f"{dataset} was not imported for clinical use, so Overread does not know its original studies."
    return "" if destinations() else "The operator has set no PACS (OVERREAD_PACS_URL) and no RIS."


def awaits_correction(study: Study) -> bool:
    """The report would name a patient whose study it may not be. A stray row, though, must not delay a report."""
    return Conflict.objects.open().filter(study=study, kind=Conflict.Kind.CORRECTION).exists()


def study_obstacle(study: Study) -> str:
    if obstacle := dataset_obstacle(study.dataset):
        return obstacle
    if awaits_correction(study):
        return IN_QUESTION
    has_uid = Identity.objects.filter(study=study).exclude(study_uid="").exists()
    return "" if has_uid else "This study came without a DICOM study UID, so its original cannot be found."


def report_obstacle(report: SignedReport) -> str:
    return "It is simulated." if report.simulated else study_obstacle(report.study)


def sendable(dataset: Dataset) -> QuerySet[SignedReport]:
    return SignedReport.objects.filter(study__dataset=dataset, simulated=False, study__identity__study_uid__gt="")


def sends_on_signing(dataset: Dataset) -> bool:
    return SendOnSigning.objects.filter(dataset=dataset).exists()


def signing_sends(study: Study) -> bool:
    """What a clinician is told before they sign."""
    is_wanted = sends_on_signing(study.dataset) or Delivery.objects.filter(report__study=study).exists()
    return is_wanted and not study_obstacle(study)


def set_send_on_signing(dataset: Dataset, wanted: bool) -> None:
    if wanted:
        _refuse(dataset_obstacle(dataset))
        SendOnSigning.objects.get_or_create(dataset=dataset)
    else:
        SendOnSigning.objects.filter(dataset=dataset).delete()


@transaction.atomic
def follow_signing(report: SignedReport, signer: User) -> None:
    """Called with each signature and addendum. Once the PACS is to have a report, its corrections always follow."""
    _hold(report)
    dataset = report.study.dataset
    if report.deliveries.exists() or (sends_on_signing(dataset) and sendable(dataset).filter(pk=report.pk).exists()):
        _post(report, signer)


def post_report(report: SignedReport, sender: User | None) -> None:
    _refuse(report_obstacle(report))
    _post(report, sender)


def post_reports(dataset: Dataset, sender: User | None) -> None:
    """All that a destination does not have yet."""
    _refuse(dataset_obstacle(dataset))
    for destination in destinations():
        for report in list(sendable(dataset).exclude(deliveries__destination=destination).only("pk")):
            _post(report, sender)
    undelivered(dataset).update(next_try=timezone.now())


def undelivered(dataset: Dataset) -> QuerySet[Delivery]:
    return Delivery.objects.filter(report__study__dataset=dataset, stored=None)


@transaction.atomic
def _post(report: SignedReport, sender: User | None) -> None:
    _hold(report)
    versions = [
        Delivery(report=report, addendum=addendum, destination=destination, sender=sender)
        for addendum in (None, *report.addenda.all())
        for destination in {*destinations(), *report.deliveries.values_list("destination", flat=True)}
    ]
    Delivery.objects.bulk_create(versions, ignore_conflicts=True)
    report.deliveries.filter(stored=None).update(next_try=timezone.now())


def _hold(report: SignedReport) -> None:
    """Sending a report and adding to it take turns, or each might miss the other."""
    SignedReport.objects.select_for_update(no_key=True).get(pk=report.pk)


def _refuse(obstacle: str) -> None:
    if obstacle:
        raise UserError(f"Nothing can go to {where_to()} from here. {obstacle}")

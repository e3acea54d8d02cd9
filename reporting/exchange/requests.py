from dataclasses import replace
from pathlib import Path
from typing import Self

from django.utils import timezone

from accounts.log import Action, record
from accounts.models import User
from clients.dicomweb import Refusal
from errors import EndpointError, UserError, one_line
from jobs.models import Queue, Result
from jobs.running import RunningJob
from reporting.exchange import storing
from reporting.exchange.exporting import FORMATS
from reporting.exchange.models import Delivery, Destination
from reporting.exchange.outbox import IN_QUESTION, awaits_correction, undelivered, where_to
from reporting.review.models import SignedReport
from storage.files import written_whole
from studies.requests import OnDataset
from usecases.requests import JobRequest, option


class ReportExportRequest(OnDataset, JobRequest):
    """Write each signed report of a dataset, with its addenda, as a DICOM SR or a FHIR R4 DiagnosticReport."""

    kind = "export_reports"

    format: str = option(choices={name: name for name in FORMATS})
    folder: str = option("A folder, which is made if it is not there.", flag="--out")

    def validate(self, user: User | None) -> Self:
        folder = Path(self.folder).expanduser()
        if not SignedReport.objects.filter(study__dataset=self.dataset).exists():
            raise UserError(
                f"{self.dataset} has no signed report, and a draft never leaves as one. Sign some on the worklist."
            )
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file. Name a folder.")
        return replace(self, folder=str(folder.resolve()))

    def title(self) -> str:
        return f"Export the signed reports of {self.dataset}"

    def run(self, job: RunningJob) -> Result:
        reports = SignedReport.objects.filter(study__dataset=self.dataset)
        record(
            job.row.created_by,
            Action.EXPORTED,
            f"Wrote the signed reports to a folder as {self.format}",
            dataset=self.dataset,
        )
        count = 0
        for name, content in job.track("Writing reports", FORMATS[self.format].files_of(reports), reports.count()):
            with written_whole(Path(self.folder, name)) as partial:
                partial.write_bytes(content)
            count += 1
        if simulated := reports.filter(simulated=True).count():
            job.note(f"Reports that are simulated, and marked so: {simulated:,}.")
        return {"reports": count, "simulated": simulated, "summary": f"Signed reports written: {count:,}."}


class SendingRequest(OnDataset, JobRequest):
    """Send a clinical dataset's signed reports to the PACS and the RIS. None is stored twice."""

    kind, queue = "send_reports", Queue.EXCHANGE

    limit: int | None = None

    def title(self) -> str:
        return f"Send signed reports of {self.dataset} to {where_to()}"

    def run(self, job: RunningJob) -> Result:
        waiting, stored = undelivered(self.dataset), 0
        due, outages = list(waiting.filter(next_try__lte=timezone.now())[: self.limit]), dict[str, str]()
        for delivery in job.track("Storing reports", due, len(due)):
            if obstacle := outages.get(delivery.destination) or _held_back(delivery):
                storing.postpone(delivery, obstacle)
                continue
            try:
                storing.store(delivery)
                stored += 1
            except UserError as error:
                storing.give_up(delivery, str(error))
            except Refusal as error:
                storing.postpone(delivery, str(error))
            except EndpointError as error:
                storing.postpone(delivery, outages.setdefault(delivery.destination, str(error)))
            except Exception as error:
                storing.postpone(delivery, one_line(error))  # So that one report's fault does not hold up the others.
                raise
        if outages:
            raise EndpointError(f"{' '.join(outages.values())} The reports wait, and the scheduler sends them later.")
        for reason in waiting.exclude(error="").order_by().values_list("error", flat=True).distinct():
            job.note(f"Not stored, {waiting.filter(error=reason).count():,}: {reason}")
        return {"stored": stored, "unsent": waiting.count(), "summary": f"Reports and addenda stored: {stored:,}."}


def _held_back(delivery: Delivery) -> str:
    """A RIS keeps the last version that it gets, so none may overtake another."""
    if awaits_correction(delivery.report.study):
        return IN_QUESTION
    earlier = delivery.report.deliveries.filter(destination=Destination.RIS, stored=None, pk__lt=delivery.pk)
    return "An earlier version has yet to arrive." * (delivery.destination == Destination.RIS and earlier.exists())

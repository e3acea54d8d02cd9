from pathlib import Path

from django.utils import timezone

from accounts.log import Action, record
from clients.dicomweb import Refusal
from errors import EndpointError, UserError, one_line
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from reporting.exchange import storing
from reporting.exchange.exporting import FORMATS
from reporting.exchange.outbox import IN_QUESTION, awaits_correction, undelivered
from reporting.review.models import SignedReport
from storage.files import written_whole
from studies.models import Dataset
from studies.pacs.endpoint import configured_pacs


def plan_export(dataset: Dataset, format: str, folder: Path) -> Plan:
    if not SignedReport.objects.filter(study__dataset=dataset).exists():
        raise UserError(f"{dataset} has no signed report, and a draft never leaves as one. Sign some on the worklist.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder.")
    title = f"Export the signed reports of {dataset}"
    return export_reports.plan(title, dataset=dataset.name, format=format, folder=str(folder.resolve()))


@job_kind("export_reports")
def export_reports(job: RunningJob, dataset: str, format: str, folder: str) -> Result:
    reports = SignedReport.objects.filter(study__dataset=Dataset.objects.named(dataset))
    record(job.row.created_by, Action.EXPORTED, f"Wrote the signed reports to a folder as {format}", dataset=dataset)
    count = 0
    for name, content in job.track("Writing reports", FORMATS[format].files_of(reports), reports.count()):
        with written_whole(Path(folder, name)) as partial:
            partial.write_bytes(content)
        count += 1
    if simulated := reports.filter(simulated=True).count():
        job.note(f"Reports that are simulated, and marked so: {simulated:,}.")
    return {"reports": count, "simulated": simulated, "summary": f"Signed reports written: {count:,}."}


def plan_sending(dataset_name: str, limit: int | None = None) -> Plan:
    return send_reports.plan(f"Send signed reports of {dataset_name} to the PACS", dataset=dataset_name, limit=limit)


@job_kind("send_reports", Queue.DRAFTS)
def send_reports(job: RunningJob, dataset: str, limit: int | None) -> Result:
    waiting, pacs = undelivered(Dataset.objects.named(dataset)), configured_pacs()
    due, stored = list(waiting.filter(next_try__lte=timezone.now())[:limit]), 0
    for place, delivery in enumerate(job.track("Storing reports", due, len(due))):
        if awaits_correction(delivery.report.study):
            storing.postpone(delivery, IN_QUESTION)
            continue
        try:
            storing.store(delivery, pacs)
            stored += 1
        except UserError as error:
            storing.give_up(delivery, str(error))
        except Refusal as error:
            storing.postpone(delivery, str(error))
        except EndpointError as error:
            for other in due[place:]:
                storing.postpone(other, str(error))
            raise EndpointError(f"{error} The reports wait, and the scheduler sends them later.") from None
        except Exception as error:
            storing.postpone(delivery, one_line(error))  # So that one report's fault does not hold up the others.
            raise
    for reason in waiting.exclude(error="").order_by().values_list("error", flat=True).distinct():
        job.note(f"Not stored, {waiting.filter(error=reason).count():,}: {reason}")
    return {"stored": stored, "unsent": waiting.count(), "summary": f"Reports and addenda stored: {stored:,}."}

from argparse import ArgumentParser
from typing import Any

from accounts.log import Action, record
from jobs.models import Plan
from reporting.exchange.job_kinds import plan_sending
from reporting.exchange.outbox import post_reports, set_send_on_signing
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Stores a clinical dataset's signed reports in the PACS, under their studies. None is stored twice."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument(
            "--on-signing", choices=["on", "off"], help="send nothing now, but choose whether later reports go at once"
        )

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        post_reports(dataset, None)
        return plan_sending(dataset.name)

    def run(self, **options: Any) -> Any:
        if not options["on_signing"]:
            return super().run(**options)
        dataset, wanted = Dataset.objects.named(options["dataset"]), options["on_signing"] == "on"
        set_send_on_signing(dataset, wanted)
        summary = f"Reports of {dataset} go to the PACS {'when they are signed' if wanted else 'only when sent'}."
        record(None, Action.CHANGED, summary, dataset=dataset)
        return {"summary": summary}

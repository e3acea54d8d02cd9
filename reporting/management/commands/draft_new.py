from argparse import ArgumentParser
from typing import Any

from jobs.models import Plan
from reporting.drafting.job_kinds import plan_drafting
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Puts a dataset's unreported studies on the worklist, with the active model's drafts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--retry", action="store_true", help="also draft again those whose draft failed")
        parser.add_argument(
            "--reported", type=int, default=0, metavar="N", help="also N test studies that have a report already"
        )

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        return plan_drafting(dataset, retry=options["retry"], reported=options["reported"])

from argparse import ArgumentParser
from typing import Any

from jobs.models import Plan
from studies.importing.commands import add_keep_argument
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument
from workflows.deidentification.job_kinds import plan_deidentification
from workflows.deidentification.sources import unsafe_columns


class Command(JobCommand):
    help = "Takes identifiers out of a stored dataset, as an import does now."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add_keep_argument(parser)
        parser.add_argument("--remove-images", action="store_true", help="delete images that have burned-in text")
        parser.add_argument("--yes", action="store_true", help="do it; otherwise only list the columns that would go")

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        return plan_deidentification(dataset, options["keep"], options["remove_images"])

    def run(self, **options: Any) -> Any:
        if options["yes"]:
            return super().run(**options)
        unsafe = unsafe_columns(Dataset.objects.named(options["dataset"]), options["keep"])
        summary = (
            f"Columns that would be dropped: {', '.join(unsafe) or 'none'}. Add --yes to clean the dataset for good."
        )
        return {"would_drop": unsafe, "summary": summary}

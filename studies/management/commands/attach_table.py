from argparse import ArgumentParser
from typing import Any

from jobs.models import Plan
from studies.importing.commands import ImportCommand, add_keep_argument
from studies.importing.job_kinds import plan_attachment
from studies.models import Dataset
from usecases.commands import add_dataset_argument


class Command(ImportCommand):
    help = (
        "Gives imported studies a table's reports, notes and attributes, by accession number, study UID or patient id."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table", help="a CSV, TSV or XLSX file, gzipped or not")
        add_dataset_argument(parser)
        add_keep_argument(parser)

    def plan(self, **options: Any) -> Plan:
        return plan_attachment(options["table"], Dataset.objects.named(options["dataset"]), keep=options["keep"])

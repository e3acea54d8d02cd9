from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.models import Plan
from reporting.exchange.exporting import FORMATS
from reporting.exchange.job_kinds import plan_export
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Writes each signed report of a dataset, with its addenda, as a DICOM SR or a FHIR R4 DiagnosticReport."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--format", required=True, choices=FORMATS)
        parser.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="made if it is not there")

    def plan(self, **options: Any) -> Plan:
        return plan_export(Dataset.objects.named(options["dataset"]), options["format"], options["out"].expanduser())

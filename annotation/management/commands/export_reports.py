from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.exchange.exporting import FORMATS
from annotation.exchange.job_kinds import plan_export
from jobs.commands import JobCommand, add_dataset_argument
from jobs.kinds import Plan
from studies.models import Dataset


class Command(JobCommand):
    help = "Writes each signed report of a dataset, with its addenda, as a DICOM SR or a FHIR R4 DiagnosticReport."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--format", required=True, choices=FORMATS)
        parser.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="made if it is not there")

    def plan(self, **options: Any) -> Plan:
        return plan_export(Dataset.objects.named(options["dataset"]), options["format"], options["out"].expanduser())

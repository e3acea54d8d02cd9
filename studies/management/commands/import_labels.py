from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.models import Plan
from studies.labels.job_kinds import FAMILIES, plan_label_import
from studies.models import Source
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Import tables of labels or scores as label sets. A new dataset gets studies without images."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="CSV, TSV or XLSX, gzipped or not")
        add_dataset_argument(parser)
        parser.add_argument("--source", required=True, choices=Source.values, help="what the labels were read from")
        parser.add_argument("--name", default="", help="of the label set (default: the file's stem)")
        parser.add_argument("--family", default="", choices=FAMILIES, help="of the models whose scores these are")
        parser.add_argument("--replace", action="store_true", help="a set of that name which another table made")

    def plan(self, **options: Any) -> Plan:
        return plan_label_import(*(options[key] for key in ("files", "dataset", "source", "name", "family", "replace")))

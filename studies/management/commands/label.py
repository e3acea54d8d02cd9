import json
import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.db import connection

from jobs.commands import JobCommand
from jobs.errors import UserError
from jobs.kinds import Plan
from studies.findings import BUILT_IN
from studies.findings.store import site_vocabulary, vocabulary_from
from studies.labelers import LABELERS, labeler_named
from studies.labelers.lines import label_lines
from studies.labels.job_kinds import plan_labelling
from studies.models import Dataset
from studies.reports.sections import LABELLED_SECTIONS


class Command(JobCommand):
    help = "Label a dataset's reports, or the reports on standard input."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--dataset", help="the dataset's name")
        source.add_argument("--stdin", action="store_true", help='read lines of {"text": ...}, and answer each')
        parser.add_argument("--labeler", choices=LABELERS, default="rules")
        parser.add_argument("--section", choices=LABELLED_SECTIONS, default="report")

    def handle(self, *args: Any, **options: Any) -> None:
        # Where no site was ever set up, a pipe gets the built-in findings and leaves no database behind.
        is_new = connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists()
        self.needs_database = not (options["stdin"] and is_new)
        with nullcontext() if self.needs_database else vocabulary_from(lambda: BUILT_IN):
            super().handle(*args, **options)

    def run(self, **options: Any) -> Any:
        if not options["stdin"]:
            return super().run(**options)
        vocabulary = site_vocabulary()
        labeler = labeler_named(options["labeler"], vocabulary)
        for answer in label_lines(sys.stdin.buffer, labeler, options["section"], vocabulary):
            self.stdout.write(json.dumps(answer))
            self.stdout.flush()
        return None

    def plan(self, **options: Any) -> Plan:
        if not options["dataset"]:
            raise UserError("Say what to label: --dataset NAME or --stdin.")
        return plan_labelling(Dataset.objects.named(options["dataset"]), options["labeler"], options["section"])

from argparse import ArgumentParser
from typing import Any

from jobs.models import Plan
from studies.importing.commands import ImportCommand
from studies.importing.job_kinds import plan_download


class Command(ImportCommand):
    help = "Downloads NLM's Open-i archives and imports them. Stopped and run again, it keeps what has arrived."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", default="openi", help="the dataset's name (default: openi)")

    def plan(self, **options: Any) -> Plan:
        return plan_download(options["dataset"])

from argparse import ArgumentParser
from typing import Any

from evaluation.quality.degradations import DEFAULTS, KINDS
from evaluation.quality.job_kinds import USUAL_IMAGES, plan_degrading
from jobs.models import Plan
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Makes degraded versions of some of a dataset's images, for radiologists to rate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("degradations", nargs="*", default=DEFAULTS, metavar="KIND:STRENGTH", help=", ".join(KINDS))
        add_dataset_argument(parser)
        parser.add_argument("--images", type=int, default=USUAL_IMAGES, help="how many")
        parser.add_argument("--seed", type=int, default=0)

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        return plan_degrading(dataset, options["degradations"], options["images"], options["seed"])

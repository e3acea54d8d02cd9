from argparse import ArgumentParser
from typing import Any

from jobs.cards import local_gpus
from jobs.models import Queue
from jobs.worker import work
from usecases.commands import OverreadCommand, add_alive_file_argument


class Command(OverreadCommand):
    help = "Run a worker, which takes jobs from the broker one at a time."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queues", nargs="+", choices=Queue.values, default=Queue.values)
        parser.add_argument("--gpus", nargs="+", metavar="CARD", help="the cards that this worker owns (default: all)")
        add_alive_file_argument(parser)

    def run(self, **options: Any) -> None:
        work(options["queues"], options["gpus"] or local_gpus(), options["alive_file"])

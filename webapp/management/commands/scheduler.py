from argparse import ArgumentParser
from typing import Any

from jobs.processes import wait_for_stop
from jobs.schedule import scheduler
from usecases.commands import OverreadCommand, add_alive_file_argument
from webapp.routines import INTERVALS


class Command(OverreadCommand):
    help = "Run the scheduler, which starts recurring work such as asking the PACS for new studies."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_alive_file_argument(parser)

    def run(self, **options: Any) -> None:
        with scheduler(INTERVALS, options["alive_file"]):
            wait_for_stop()

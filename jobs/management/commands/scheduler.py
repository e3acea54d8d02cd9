from argparse import ArgumentParser
from typing import Any

from jobs.commands import OverreadCommand, add_alive_file_argument
from jobs.schedule import scheduler
from jobs.signals import wait_for_stop


class Command(OverreadCommand):
    help = "Run the scheduler, which starts recurring work such as asking the PACS for new studies."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_alive_file_argument(parser)

    def run(self, **options: Any) -> None:
        with scheduler(options["alive_file"]):
            wait_for_stop()

from typing import Any

from jobs.commands import OverreadCommand
from jobs.schedule import scheduler
from jobs.signals import wait_for_stop


class Command(OverreadCommand):
    help = "Run the scheduler, which starts recurring work such as asking the PACS for new studies."

    def run(self, **options: Any) -> None:
        with scheduler():
            wait_for_stop()

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from accounts.log import Action, record
from errors import UserError
from jobs.models import Plan
from training.runs.job_kinds import plan_export
from training.runs.models import Run
from usecases.commands import JobCommand


class Command(JobCommand):
    help = (
        "Write a run as files, to be trained with `python -m training.trainer FOLDER` on a machine without a database."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", type=int, help="its number, as `train --elsewhere` prints it")
        parser.add_argument("folder", type=Path)

    def plan(self, **options: Any) -> Plan:
        if run := Run.objects.filter(pk=options["run"]).first():
            record(None, Action.EXPORTED, f"The files of run {run.pk}", dataset=run.dataset)
            return plan_export(run, options["folder"])
        raise UserError(f"There is no run {options['run']}. Make one with `train --elsewhere`.")

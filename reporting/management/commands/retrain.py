from argparse import ArgumentParser
from typing import Any

from inference.registry import model_or_backbone
from jobs.models import Plan
from reporting.feedback.job_kinds import plan_retraining
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Starts a run that includes a dataset's signed reports."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--model", help="whose run to repeat, or to go on from (default: the active one)")
        parser.add_argument("--steps", type=int)

    def plan(self, **options: Any) -> Plan:
        model = model_or_backbone(options["model"]) if options["model"] else None
        return plan_retraining(Dataset.objects.named(options["dataset"]), model, options["steps"])

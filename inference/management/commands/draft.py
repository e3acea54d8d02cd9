from argparse import ArgumentParser
from typing import Any

from inference.job_kinds import SPLITS, plan_drafts
from inference.registry import model_or_backbone
from jobs.models import Plan
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Write a model's drafts and preferences for the studies that lack them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--model", required=True, help="a model, or a backbone's hub name or folder")
        parser.add_argument("--split", choices=SPLITS, default="test")
        parser.add_argument("--limit", type=int, help="at most this many studies")

    def plan(self, **options: Any) -> Plan:
        dataset, model = Dataset.objects.named(options["dataset"]), model_or_backbone(options["model"])
        return plan_drafts(dataset, model, options["split"], options["limit"])

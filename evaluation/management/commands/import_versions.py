from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evaluation.quality.job_kinds import plan_version_import
from jobs.models import Plan
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Imports one method's processed versions of a dataset's images, for radiologists to rate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a folder or an archive of files named as their originals")
        add_dataset_argument(parser)
        parser.add_argument("--method", help="what made them; by default the folder's name")
        parser.add_argument("--same-scale", action="store_true", help="show each in its original's window, not its own")

    def plan(self, **options: Any) -> Plan:
        dataset, path = Dataset.objects.named(options["dataset"]), options["path"]
        return plan_version_import(dataset, path, options["method"] or path.stem, same_scale=options["same_scale"])

    def describe(self, result: Any) -> str:
        return "\n".join(
            [result["summary"], *("Skipped {path}: {reason}".format(**file) for file in result["skipped"])]
        )

from argparse import ArgumentParser
from typing import Any

from evaluation.rankings.job_kinds import METHODS, PROMPTS, plan_scoring
from jobs.models import Plan
from studies.findings import TARGET_FINDINGS
from studies.models import Dataset, LabelSet
from studies.splits import Split
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Scores a dataset's images with a model, for `rank`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", help="a hub name, a folder, or a report model's or detector's name")
        add_dataset_argument(parser)
        parser.add_argument("--method", required=True, choices=METHODS)
        parser.add_argument(
            "--name", default="", help="of the new label set; by default the model and the method, or the detector"
        )
        parser.add_argument("--findings", nargs="+", default=TARGET_FINDINGS, metavar="FINDING")
        parser.add_argument(
            "--split", default="", choices=["all", *map(str, Split)], help="test for a trained report model, else all"
        )
        parser.add_argument("--only", metavar="SET", help="only the studies that this label set covers")
        parser.add_argument("--labels", metavar="SET", help="what a probe is fitted to; by default the reports' labels")
        parser.add_argument("--classes", nargs="+", default=[], metavar="CLASS=FINDING", help="of a classifier")
        parser.add_argument(
            "--prompts", nargs=2, default=PROMPTS, metavar=("WITH", "WITHOUT"), help="zero-shot; {} is the finding"
        )

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        choices = {key: options[key] for key in ("name", "findings", "split", "classes", "prompts")}
        choices |= {key: LabelSet.objects.named(dataset, options[key]) for key in ("only", "labels") if options[key]}
        return plan_scoring(dataset, options["model"], options["method"], **choices)

from argparse import ArgumentParser
from typing import Any

from annotation.overread.job_kinds import plan_overread
from annotation.overread.models import OverreadList
from errors import UserError
from inference.detectors.models import Detector
from inference.job_kinds import SPLITS
from inference.registry import model_or_backbone
from jobs.models import Plan
from studies.findings import TARGET_FINDINGS
from studies.models import Dataset, LabelSet
from usecases.commands import JobCommand, add_dataset_argument, text_table


class Command(JobCommand):
    help = "Ranks a dataset's reports by the chance that they omit a finding, and prints the top."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--model", help="rank by this model (default: for each finding, the best score at hand)")
        parser.add_argument("--detector", help="rank by this detector")
        parser.add_argument("--findings", nargs="+", default=TARGET_FINDINGS, metavar="FINDING")
        parser.add_argument("--reports", metavar="SET", help="the label set of the reports (default: rules)")
        parser.add_argument("--split", choices=SPLITS, default="all")
        parser.add_argument("--limit", type=int, help="at most this many studies")
        parser.add_argument("--top", type=int, default=20, help="how many to print")

    def plan(self, **options: Any) -> Plan:
        if not 0 <= options["top"] <= 10**9:
            raise UserError("--top takes the number of reports to print, such as 20.")
        dataset = Dataset.objects.named(options["dataset"])
        model = model_or_backbone(options["model"]) if options["model"] else None
        reports = LabelSet.objects.named(dataset, options["reports"]) if options["reports"] else None
        detector = Detector.objects.named(options["detector"]) if options["detector"] else None
        return plan_overread(dataset, model, options["findings"], reports, options["split"], options["limit"], detector)

    def run(self, **options: Any) -> Any:
        result = super().run(**options)
        if "list" in result:
            top = OverreadList.objects.get(pk=result["list"]).ranked().select_related("study")[: options["top"]]
            result["top"] = [
                {"study": each.study.key, "chance": each.chance, "findings": dict(each.likeliest_first())}
                for each in top
            ]
        return result

    def describe(self, result: Any) -> str:
        rows = [
            (
                each["study"],
                f"{each['chance']:.3f}",
                ", ".join(f"{name} {own:.3f}" for name, own in each["findings"].items()),
            )
            for each in result["top"]
        ]
        table = text_table(("study", "chance", "not stated"), rows)
        return f"{table}\n\n{result['summary']} The list is at {result['url']}"

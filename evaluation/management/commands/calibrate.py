from argparse import ArgumentParser
from typing import Any

from evaluation.calibration.job_kinds import plan_calibration
from evaluation.calibration.references import SPECIFICITY
from evaluation.estimates import Estimate
from inference.registry import model_or_backbone
from jobs.models import Plan
from studies.findings import TARGET_FINDINGS
from studies.models import Dataset, LabelSet
from usecases.commands import JobCommand, add_dataset_argument, text_table

FIGURES = ("auc", "sensitivity")


class Command(JobCommand):
    help = "Calibrates a model's preferences on validation, and sets the thresholds of its suggestions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model")
        add_dataset_argument(parser)
        parser.add_argument("--specificity", type=float, default=SPECIFICITY)
        parser.add_argument("--reference", metavar="SET", help="default: an image reference, else the reports")
        parser.add_argument("--findings", nargs="+", default=TARGET_FINDINGS, metavar="FINDING")

    def plan(self, **options: Any) -> Plan:
        dataset, model = Dataset.objects.named(options["dataset"]), model_or_backbone(options["model"])
        reference = LabelSet.objects.named(dataset, options["reference"]) if options["reference"] else None
        return plan_calibration(model, dataset, reference, options["findings"], options["specificity"])

    def describe(self, result: Any) -> str:
        rows = [
            (
                finding,
                f"above {each['threshold']:.3f}" if each["skilled"] else f"no: {each['doubt']}",
                *(Estimate(**each[name]) if each.get(name, {}).get("low") is not None else "-" for name in FIGURES),
                each["reference"],
            )
            for finding, each in result["calibrations"].items()
        ]
        return f"{text_table(('finding', 'suggested', *FIGURES, 'reference'), rows)}\n\n{result['summary']}"

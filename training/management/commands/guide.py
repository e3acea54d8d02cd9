from argparse import ArgumentParser
from typing import Any

from evaluation.estimates import Estimate
from inference.detectors.models import Detector
from inference.registry import model_or_backbone
from jobs.models import Plan
from studies.models import Dataset
from training.guidance.job_kinds import plan_guidance
from usecases.commands import JobCommand, add_dataset_argument, text_table


class Command(JobCommand):
    help = "Makes a model that writes as another does, but states the findings that pass their operating points."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", help="a model, or a backbone's hub name or folder")
        add_dataset_argument(parser)
        parser.add_argument("--name", required=True, help="of the guided model; an earlier one's moves its points")
        parser.add_argument("--detector", help="default: the model's own preference, calibrated on the dataset")
        parser.add_argument("--specificity", type=float, help="default: the detector's operating points, or 0.9")

    def plan(self, **options: Any) -> Plan:
        dataset, model = Dataset.objects.named(options["dataset"]), model_or_backbone(options["model"])
        detector = Detector.objects.named(options["detector"]) if options["detector"] else None
        return plan_guidance(options["name"], model, dataset, detector, options["specificity"])

    def describe(self, result: Any) -> str:
        rows = [
            (finding, f"above {each['threshold']:.3f}", f"{each['specificity']:.3f}", Estimate(**each["sensitivity"]))
            if each["skilled"]
            else (finding, "as the language model has it", "-", "-")
            for finding, each in result["findings"].items()
        ]
        return f"{text_table(('finding', 'stated', 'specificity', 'sensitivity'), rows)}\n\n{result['summary']}"

from argparse import ArgumentParser
from typing import Any

from inference.detectors.models import Detector
from inference.detectors.operating_points import per_thousand, set_operating_point
from usecases.commands import OverreadCommand


class Command(OverreadCommand):
    help = "Sets the probability above which a detector's finding is stated, by its specificity."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("detector")
        parser.add_argument("finding")
        parser.add_argument("--specificity", type=float, required=True, help="such as 0.9")

    def run(self, **options: Any) -> Any:
        detector = Detector.objects.named(options["detector"])
        calibration, point = set_operating_point(detector, options["finding"], options["specificity"], None)
        counts = per_thousand(calibration, point)
        return {name: point.estimate(name) for name in ("sensitivity", "specificity")} | {
            "threshold": point.threshold,
            "reference": calibration.reference,
            "per_thousand": counts,
            "summary": f"Of 1,000 studies, {counts['positives']} have the finding by {calibration.reference}. "
            f"{counts['caught']['value']:.0f} are caught, with {counts['false_alarms']['value']:.0f} false alarms.",
        }

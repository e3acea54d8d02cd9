from argparse import ArgumentParser
from typing import Any

from inference.detectors.models import Detector
from jobs.models import Plan
from training.detectors.commands import DetectorCommand
from training.detectors.job_kinds import plan_recalibration


class Command(DetectorCommand):
    help = "Calibrates a detector again: after radiologists have read studies, or for another hospital's dataset."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("detector")
        super().add_arguments(parser)

    def plan(self, **options: Any) -> Plan:
        return plan_recalibration(Detector.objects.named(options["detector"]), options["datasets"])

from argparse import ArgumentParser
from typing import Any

from jobs.models import Plan
from training.detectors.commands import DetectorCommand
from training.detectors.config import ENCODER
from training.detectors.job_kinds import plan_detector


class Command(DetectorCommand):
    help = "Fits a detector to the reports of the train splits, and calibrates it on the validation splits."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--name", required=True)
        parser.add_argument("--encoder", help=f"a DINOv2, SigLIP or ViT, a backbone or a model; by default {ENCODER}")
        parser.add_argument("--image-size", type=int, help="in pixels; by default the encoder's own, or 224 on a CPU")
        parser.add_argument("--layers", type=int, nargs="+", default=[], help="of the encoder, whose outputs are used")
        parser.add_argument(
            "--network", default="", help="what to fine-tune beside it: a hub name or a folder, `encoder` or `none`"
        )
        parser.add_argument("--steps", type=int, help="of fine-tuning; by default by the number of images")
        parser.add_argument("--seed", type=int, default=0)

    def plan(self, **options: Any) -> Plan:
        choices = {key: options[key] for key in ("encoder", "image_size", "layers", "network", "steps", "seed")}
        return plan_detector(options["name"], options["datasets"], **choices)

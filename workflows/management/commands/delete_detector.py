from typing import Any

from inference.detectors.models import Detector
from workflows.deletion.commands import DeleteCommand


class Command(DeleteCommand):
    help = "Deletes a detector with its weights and scores, unless models depend on it."

    def target(self, **options: Any) -> Detector:
        return Detector.objects.filter(name=options["name"]).first() or Detector.objects.named(options["name"])

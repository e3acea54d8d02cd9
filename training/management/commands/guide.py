from typing import Any

from evaluation.estimates import Estimate
from training.guidance.requests import GuidanceRequest
from usecases.commands import RequestCommand, text_table


class Command(RequestCommand):
    request_type = GuidanceRequest

    def describe(self, result: Any) -> str:
        rows = [
            (finding, f"above {each['threshold']:.3f}", f"{each['specificity']:.3f}", Estimate(**each["sensitivity"]))
            if each["skilled"]
            else (finding, "as the language model has it", "-", "-")
            for finding, each in result["findings"].items()
        ]
        return f"{text_table(('finding', 'stated', 'specificity', 'sensitivity'), rows)}\n\n{result['summary']}"

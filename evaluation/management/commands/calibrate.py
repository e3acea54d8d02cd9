from typing import Any

from evaluation.calibration.requests import CalibrationRequest
from evaluation.estimates import Estimate
from usecases.commands import RequestCommand, text_table

FIGURES = ("auc", "sensitivity")


class Command(RequestCommand):
    request_type = CalibrationRequest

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

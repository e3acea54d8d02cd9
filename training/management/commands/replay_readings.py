from typing import Any

from evaluation.estimates import Estimate
from training.teaching.requests import ReplayRequest
from usecases.commands import RequestCommand, text_table


class Command(RequestCommand):
    request_type = ReplayRequest

    def run(self, **options: Any) -> Any:
        result = super().run(**options)
        for note in result.get("notes", []):
            self.stderr.write(f"Note: {note}")
        return result.get("curve", result)

    def describe(self, result: Any) -> str:
        rows = (
            (each["choice"], each["readings"], Estimate(**each["auc"]), Estimate(**each["over_random"]))
            for each in result
        )
        return text_table(("cases", "readings", "mean AUC", "gain over random ones"), rows)

from typing import Any

from evaluation.estimates import Estimate
from usecases.commands import RequestCommand, text_table


class DetectorCommand(RequestCommand):
    def describe(self, result: Any) -> str:
        rows = [
            (
                finding,
                Estimate(**own["auc"]),
                *(Estimate(**own[name]) if own["skilled"] else "no skill" for name in ("sensitivity", "specificity")),
                "reports" if own["against_reports"] else "radiologists",
                ", ".join(name for name in ("side", "grade") if own[f"{name}_skilled"]),
            )
            for finding, own in result["findings"].items()
        ]
        table = text_table(["finding", "AUC", "sensitivity", "specificity", "against", "also tells"], rows)
        return f"{table}\n\n{result['summary']}"

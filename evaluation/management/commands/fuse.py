from typing import Any

from evaluation.estimates import Estimate
from evaluation.references.requests import FusionRequest
from usecases.commands import RequestCommand, text_table


class Command(RequestCommand):
    request_type = FusionRequest

    def run(self, **options: Any) -> Any:
        asked = self.request(options).checked()
        fusion, fused = asked.carry_out(None)
        result = {"label_set": fused.name, "studies": fused.rows.count()}
        if asked.adjudication:
            kappas = {finding: each.as_json() for finding, each in fusion.kappas([asked.method])[asked.method].items()}
            result |= {"adjudication": asked.adjudication.name, "cohen": kappas}
        return result

    def describe(self, result: Any) -> str:
        summary = f"The label set {result['label_set']} has {result['studies']:,} studies."
        if "cohen" not in result:
            return summary
        rows = [(finding, Estimate(**kappa)) for finding, kappa in result["cohen"].items()]
        heading = f"Cohen's κ against {result['adjudication']}, quadratic weights"
        return f"{summary}\n\n{text_table(('finding', heading), rows)}"

from argparse import ArgumentParser
from typing import Any

from evaluation.estimates import Estimate
from studies.models import Dataset
from usecases.commands import JobCommand, text_table


class DetectorCommand(JobCommand):
    """A job on several datasets that ends in a calibrated detector. Subclasses find them in the option `datasets`."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", required=True, nargs="+", action="extend", help="one or several")

    def run(self, **options: Any) -> Any:
        datasets = [Dataset.objects.named(name) for name in options["dataset"]]
        return super().run(**options | {"datasets": datasets, "dataset": datasets[0].name})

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

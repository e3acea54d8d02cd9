from argparse import ArgumentParser
from typing import Any

from evaluation.estimates import Estimate
from evaluation.references.fusion import METHODS, Fusion, adjudication_of, save_fusion
from studies.models import Dataset, LabelSet
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Fuses label sets into a new one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sets", nargs="+", metavar="SET")
        add_dataset_argument(parser)
        parser.add_argument("--method", required=True, choices=METHODS)
        parser.add_argument("--name", required=True, help="of the new label set")
        parser.add_argument(
            "--adjudication", metavar="SET", help="the fusion is scored against it, and the neural one learns from it"
        )

    def run(self, **options: Any) -> Any:
        dataset, method = Dataset.objects.named(options["dataset"]), options["method"]
        readers = [LabelSet.objects.named(dataset, name) for name in options["sets"]]
        adjudication = LabelSet.objects.named(dataset, options["adjudication"]) if options["adjudication"] else None
        if method == "neural":
            adjudication = adjudication or adjudication_of(readers)
        fusion = Fusion(readers, adjudication)
        fused = save_fusion(fusion, method, options["name"])
        result: dict[str, Any] = {"label_set": fused.name, "studies": fused.rows.count()}
        if adjudication:
            kappas = fusion.kappas([method])[method]
            result |= {"adjudication": adjudication.name, "cohen": {f: k.as_json() for f, k in kappas.items()}}
        return result

    def describe(self, result: Any) -> str:
        summary = f"The label set {result['label_set']} has {result['studies']:,} studies."
        if "cohen" not in result:
            return summary
        rows = [(finding, Estimate(**kappa)) for finding, kappa in result["cohen"].items()]
        heading = f"Cohen's κ against {result['adjudication']}, quadratic weights"
        return f"{summary}\n\n{text_table(('finding', heading), rows)}"

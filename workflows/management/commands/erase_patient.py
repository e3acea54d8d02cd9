from argparse import ArgumentParser
from typing import Any

from studies.models import Dataset
from usecases.commands import OverreadCommand, text_table
from workflows.erasure.erasing import erase
from workflows.erasure.foreseeing import foresee_erasure


class Command(OverreadCommand):
    help = "Erases a patient who withdraws, signed reports and readings included, and lists the models trained on them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("patient", help="the hospital's patient id, or the patient's key in Overread")
        parser.add_argument("--issuer", default="", help="of the id, where two hospitals have given it out")
        scope = parser.add_mutually_exclusive_group(required=True)
        scope.add_argument("--dataset", nargs="+", help="erase them from these datasets")
        scope.add_argument("--everywhere", action="store_true", help="from all datasets, and keep them out of new ones")
        parser.add_argument("--yes", action="store_true", help="erase them; otherwise only list what would go")

    def run(self, **options: Any) -> Any:
        name, datasets = options["patient"], options["dataset"] and list(map(Dataset.objects.named, options["dataset"]))
        issuer = options["issuer"]
        erasure = erase(name, datasets, None, issuer) if options["yes"] else foresee_erasure(name, datasets, issuer)
        return {
            "erased": options["yes"],
            "datasets": [dataset.name for dataset in erasure.datasets],
            "places": erasure.places,
            "counts": erasure.counts,
            "models": [model.name for model in erasure.models],
            "notes": erasure.notes,
        }

    def describe(self, result: Any) -> str:
        table = text_table(["of the patient", "count"], result["counts"].items())
        datasets, models = result["places"], ", ".join(result["models"]) or "none"
        outcome = (
            f"Erased from {datasets}." if result["erased"] else f"Add --yes to erase this from {datasets} for good."
        )
        return f"{table}\n\nModels trained on the patient: {models}.\n{outcome}"

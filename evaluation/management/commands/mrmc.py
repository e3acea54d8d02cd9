import math
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evaluation.estimates import Estimate
from evaluation.readers.mrmc import analyse
from evaluation.readers.table import read_crossed
from usecases.commands import OverreadCommand, text_table


class Command(OverreadCommand):
    help = "Compares readers' AUCs under two treatments, in a fully crossed study (Obuchowski-Rockette)."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table", type=Path, help="with the columns reader, treatment, case, truth and rating")

    def run(self, **options: Any) -> dict[str, Any]:
        table = read_crossed(options["table"])
        found = analyse(table.ratings, table.truth)
        return {
            "auc": {name: mean.value for name, mean in zip(table.treatments, found.means, strict=True)},
            "difference": found.difference.as_json(),
            "p": found.p,
            "f": found.f,
            "degrees_of_freedom": found.degrees_of_freedom if math.isfinite(found.degrees_of_freedom) else None,
            "readers": {
                reader: dict(zip(table.treatments, aucs.tolist(), strict=True))
                for reader, aucs in zip(table.readers, found.aucs.T, strict=True)
            },
        }

    def describe(self, result: Any) -> str:
        rows = (
            [name, *(f"{auc:.4f}" for auc in aucs.values())]
            for name, aucs in [*result["readers"].items(), ("mean", result["auc"])]
        )
        first, second = result["auc"]
        verdict = f"AUC of {first} less {second}: {Estimate(**result['difference'])}, p = {result['p']:.4f}."
        return f"{text_table(('reader', first, second), rows)}\n\n{verdict}"

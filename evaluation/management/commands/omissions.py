from argparse import ArgumentParser
from typing import Any

from evaluation.estimates import Estimate
from evaluation.references.omissions import OmissionTable
from evaluation.references.rates import RATES
from evaluation.references.wording import caution_of, lacking_note, omission_basis
from evaluation.votes import Uncertain
from studies.models import Dataset, LabelSet
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Counts what reports leave out, against a reference."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--reports", required=True, metavar="SET", help="the label set of the reports")
        parser.add_argument("--reference", required=True, metavar="SET", help="the label set to judge them against")
        parser.add_argument(
            "--uncertain", choices=["positive", "negative"], default="negative", help="in the reference (negative)"
        )
        parser.add_argument("--by", default="", help="also by severity, sex, age or any other attribute")

    def run(self, **options: Any) -> Any:
        dataset = Dataset.objects.named(options["dataset"])
        reports, reference = (LabelSet.objects.named(dataset, options[name]) for name in ("reports", "reference"))
        self.table = OmissionTable(reports, reference, uncertain=Uncertain(options["uncertain"]), by=options["by"])
        result: dict[str, Any] = {}
        for row in self.table.rows():
            if row.group:
                result[row.finding].setdefault("groups", {})[row.group] = row.figures.as_json()
            else:
                result[row.finding] = row.figures.as_json() | caution_of([reports, reference])
        return result

    def describe(self, result: Any) -> str:
        counts = ("positive", "omitted", "unmentioned")
        rows = [
            (name, *(figures[count] for count in counts), *(Estimate(**figures[rate]) for rate in RATES))
            for finding, whole in result.items()
            for name, figures in (
                (finding, whole),
                *((f"  {name}", part) for name, part in whole.get("groups", {}).items()),
            )
        ]
        table = text_table(("finding", *counts, *(rate.replace("_", " ") for rate in RATES)), rows)
        return f"{table}\n\n{omission_basis(self.table)} {lacking_note(self.table.opinions)}".strip()

from argparse import ArgumentParser
from typing import Any

from evaluation.estimates import Estimate
from evaluation.references.agreement import Agreement
from evaluation.references.wording import STATISTICS, agreement_basis, caution_of, kappa_form, lacking_note
from evaluation.votes import Uncertain
from studies.models import Dataset, LabelSet
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Measures how well label sets agree: Cohen's κ for two, Fleiss' κ for more."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sets", nargs="+", metavar="SET")
        add_dataset_argument(parser)
        parser.add_argument(
            "--uncertain", choices=["positive", "negative"], help="by default it lies between absent and present"
        )

    def run(self, **options: Any) -> Any:
        dataset = Dataset.objects.named(options["dataset"])
        self.agreement = agreement = Agreement([LabelSet.objects.named(dataset, name) for name in options["sets"]])
        self.uncertain = Uncertain(options["uncertain"] or Uncertain.BETWEEN)
        caution = caution_of(agreement.opinions.label_sets)
        return {
            finding: {agreement.statistic: agreement.kappa(finding, self.uncertain).as_json(), **caution}
            for finding in agreement.opinions.findings
        }

    def describe(self, result: Any) -> str:
        statistic = self.agreement.statistic
        rows = [(finding, Estimate(**kappa[statistic])) for finding, kappa in result.items()]
        table = text_table(("finding", f"{STATISTICS[statistic]}, {kappa_form(statistic, self.uncertain)}"), rows)
        return f"{table}\n\n{agreement_basis(self.agreement)} {lacking_note(self.agreement.opinions)}".strip()

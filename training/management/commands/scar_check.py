from argparse import ArgumentParser
from typing import Any

from jobs.models import Plan
from studies.models import LabelSet
from training.arguments import add_target_arguments, chosen_model, dataset_and_labels
from training.hidden_rates.job_kinds import plan_scar_check
from usecases.commands import JobCommand, text_table


class Command(JobCommand):
    help = "Tests whether the positives that reports leave out look like the ones that they state."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_target_arguments(parser, "compare by this model's frozen encoder (default: the dataset's detector)")
        parser.add_argument("--reference", required=True, metavar="SET", help="labels that were read from the images")

    def plan(self, **options: Any) -> Plan:
        dataset, label_set = dataset_and_labels(options)
        reference, model = LabelSet.objects.named(dataset, options["reference"]), chosen_model(dataset, options)
        return plan_scar_check(
            dataset, model, label_set, reference, options["subtypes"], options["seed"], by_detector=not options["model"]
        )

    def describe(self, result: Any) -> str:
        rows = []
        for finding, check in result["checks"].items():
            figures = ("–" if check[name] is None else f"{check[name]:.4f}" for name in ("mmd2", "p_value"))
            rows.append(
                (finding, check.get("scorer", ""), check["labeled"], check["hidden"], *figures, check["verdict"])
            )
        return text_table(("finding", "by", "stated", "hidden", "MMD²", "p", "verdict"), rows)

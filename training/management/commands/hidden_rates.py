from argparse import ArgumentParser
from typing import Any

from errors import UserError
from evaluation.estimates import Estimate
from jobs.models import Plan
from studies.findings import Subtype
from studies.models import LabelSet
from training.arguments import add_target_arguments, chosen_model, dataset_and_labels
from training.hidden_rates.job_kinds import plan_hidden_rates
from training.hidden_rates.store import save_typed_rates
from training.pairs.targets import as_subtypes
from usecases.commands import JobCommand, text_table


class Command(JobCommand):
    help = "Estimates how often each subtype is there when the report does not state it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_target_arguments(parser, "have BBE use this model's frozen encoder (default: the dataset's detector)")
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--reference", metavar="SET", help="take them from these radiologists, not from BBE")
        source.add_argument("--set", nargs="+", metavar="SLUG=RATE", help="store rates of your own")
        parser.add_argument(
            "--stratify-by", default="", metavar="ATTRIBUTE", help="view, age, sex, a column, score-band"
        )
        parser.add_argument("--limit", type=int, metavar="N", help="the most images that BBE looks at for a subtype")

    def run(self, **options: Any) -> Any:
        if not options["set"]:
            return super().run(**options)
        typed = dict(map(_typed_rate, options["set"]))
        save_typed_rates(dataset_and_labels(options)[1], typed)
        return {"rates": {subtype.slug: {"": rate} for subtype, rate in typed.items()}, "summary": "Saved."}

    def plan(self, **options: Any) -> Plan:
        dataset, label_set = dataset_and_labels(options)
        reference = LabelSet.objects.named(dataset, options["reference"]) if options["reference"] else None
        return plan_hidden_rates(
            dataset,
            None if reference else chosen_model(dataset, options),
            label_set,
            options["subtypes"],
            "radiologists" if reference else "bbe",
            reference,
            options["stratify_by"],
            options["limit"],
            options["seed"],
            by_detector=not options["model"],
        )

    def describe(self, result: Any) -> str:
        rows = [
            (
                " ".join((each["subtype"], each["stratum"])),
                Estimate(**each["rate"]),
                Estimate(**each["auc"]) if each["auc"] else "",
                each.get("scorer", ""),
                f"{rates[each['stratum']]:.3f}" if (rates := result["rates"].get(each["subtype"])) else "none",
            )
            for each in result.get("estimates", [])
        ]
        return (
            text_table(("subtype", "estimate", "classifier AUC", "by", "for training"), rows)
            if rows
            else result["summary"]
        )


def _typed_rate(text: str) -> tuple[Subtype, float]:
    slug, _, rate = text.partition("=")
    try:
        return as_subtypes([slug])[0], float(rate)
    except ValueError:
        raise UserError(f"{text!r} gives no rate. Write it as cardiomegaly/mild=0.12.") from None

from argparse import ArgumentParser
from typing import Any

from errors import UserError
from evaluation.estimates import Estimate
from studies.findings import Subtype
from training.hidden_rates.requests import HiddenRatesRequest
from training.hidden_rates.store import save_typed_rates
from training.pairs.targets import as_subtypes
from usecases.commands import RequestCommand, text_table


class Command(RequestCommand):
    request_type = HiddenRatesRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--set", nargs="+", metavar="SLUG=RATE", help="Estimate nothing, and save rates of your own."
        )

    def run(self, **options: Any) -> Any:
        if not options["set"]:
            return super().run(**options)
        if options["reference"]:
            raise UserError("--set estimates nothing. Leave out either that or --reference.")
        typed = dict(map(_typed_rate, options["set"]))
        save_typed_rates(self.request(options).report_labels(), typed)
        return {"rates": {subtype.slug: {"": rate} for subtype, rate in typed.items()}, "summary": "Saved."}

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

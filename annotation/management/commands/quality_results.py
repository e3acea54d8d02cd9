from argparse import ArgumentParser
from typing import Any

from annotation.campaigns.models import Campaign
from annotation.quality_rating.models import MODES
from annotation.quality_rating.results import results_of
from errors import UserError
from evaluation.estimates import Estimate
from usecases.commands import OverreadCommand, text_table

AGREEMENT = {True: "yes", False: "no", None: "undefined"}


class Command(OverreadCommand):
    help = "Prints the readers' score of each method, and how well each measure of quality agrees with them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the quality rating's name")

    def run(self, **options: Any) -> dict[str, Any]:
        ratings = Campaign.objects.filter(kind__in=MODES.values())
        if not ratings:
            raise UserError("There is no quality rating. Set one up with `quality_rating`.")
        if (results := results_of(rating := ratings.named(options["name"]))) is None:
            raise UserError(f"Nobody has answered in {rating} yet. Its readers find their cases under Reading.")
        return results.as_json()

    def describe(self, result: Any) -> str:
        methods = ((method, Estimate(**score)) for method, score in result["methods"].items())
        measures = (
            (
                name,
                *(Estimate(**one[part]["spearman"]) for part in ("within_images", "between_methods")),
                ", ".join(one["picks"]),
                AGREEMENT[one["agrees"]],
            )
            for name, one in result["measures"].items()
        )
        header = ("measure", "Spearman within images", "between methods", "picks", "as the readers")
        return f"{text_table(('method', result['score']), methods)}\n\n{text_table(header, measures)}"

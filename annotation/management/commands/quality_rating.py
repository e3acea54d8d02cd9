from argparse import ArgumentParser
from typing import Any

from annotation.campaigns.forms import add_campaign_arguments
from annotation.campaigns.membership import users_named
from annotation.quality_rating.design import RatingDesign, draw_trials, set_up_rating
from annotation.quality_rating.models import MODES
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument


class Command(OverreadCommand):
    help = "Sets up a blinded rating of processed images, on a scale or by side-by-side choice."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add_campaign_arguments(parser, readers_per_case=None)
        parser.add_argument("--mode", choices=list(MODES), default=RatingDesign.mode)
        parser.add_argument("--methods", nargs="+", default=[], metavar="METHOD", help="by default all but `original`")
        parser.add_argument("--images", type=int, default=RatingDesign.images, help="how many")

    def run(self, **options: Any) -> dict[str, Any]:
        design = RatingDesign(
            Dataset.objects.named(options["dataset"]),
            readers_per_case=options["readers_per_case"] or None,
            **{name: options[name] for name in ("mode", "methods", "images", "name", "seed", "instructions")},
        )
        draw = draw_trials(design)
        result = {"methods": draw.methods, "images": draw.images, "cases": len(draw.trials)}
        if options["preview"]:
            return result
        rating = set_up_rating(design, users_named(options["readers"]))
        return result | {"name": rating.name, "url": rating.get_absolute_url()}

    def describe(self, result: Any) -> str:
        sample = f"{result['cases']} cases on {result['images']} images: {', '.join(result['methods'])}."
        return sample + (f"\nOpened {result['name']} at {result['url']}" if "name" in result else "")

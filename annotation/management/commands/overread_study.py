from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from annotation.campaigns.forms import add_campaign_arguments
from annotation.campaigns.membership import users_named
from annotation.overread.sending import CASES, chosen_list, send_top
from annotation.reader_study.design import ReaderStudyDesign
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument


class Command(OverreadCommand):
    help = "Sends the top of an overread list to radiologists, as a blinded reader study that feeds no hidden rate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add_campaign_arguments(parser, ReaderStudyDesign.readers_per_case)
        parser.add_argument("--adjudicators", nargs="+", default=[], metavar="USER")
        parser.add_argument("--list", type=int, metavar="ID", help="default: the latest")
        parser.add_argument("--size", type=int, default=CASES, help="cases, at most")

    @transaction.atomic
    def run(self, **options: Any) -> dict[str, Any]:
        reader_study = send_top(
            chosen_list(Dataset.objects.named(options["dataset"]), options["list"]),
            options["size"],
            users_named(options["readers"]),
            users_named(options["adjudicators"]),
            readers_per_case=options["readers_per_case"] or None,
            **{name: options[name] for name in ("name", "seed", "instructions")},
        )
        cases = list(reader_study.cases.order_by("pk").values_list("study__key", flat=True))
        result = {"cases": len(cases), "studies": cases, "summary": f"The sample: {', '.join(cases)}."}
        if options["preview"]:
            transaction.set_rollback(True)
            return result
        url = reader_study.get_absolute_url()
        return result | {
            "name": reader_study.name,
            "url": url,
            "summary": f"Opened {reader_study} at {url}: {len(cases)} cases.",
        }

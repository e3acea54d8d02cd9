from argparse import ArgumentParser
from typing import Any

from annotation.campaigns.requests import CampaignCommand
from annotation.overread.requests import OverreadStudyRequest, chosen_list
from studies.models import Dataset
from usecases.commands import add_dataset_argument


class Command(CampaignCommand):
    request_type = OverreadStudyRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_dataset_argument(parser)
        parser.add_argument("--list", default="", metavar="ID", help="Default: the latest.")

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        return super().request(
            options, overread_list=chosen_list(Dataset.objects.named(options["dataset"]), options["list"])
        )

    def run(self, **options: Any) -> Any:
        result = super().run(**options)
        opened = "name" in result and "Opened {name} at {url}: {cases} cases.".format(**result)
        return result | {"summary": opened or f"The sample: {', '.join(result['studies'])}."}

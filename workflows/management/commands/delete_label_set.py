from argparse import ArgumentParser
from typing import Any

from studies.models import Dataset, LabelSet
from usecases.commands import add_dataset_argument
from workflows.deletion.commands import DeleteCommand


class Command(DeleteCommand):
    help = "Deletes a label set that can be made again, unless readings or models depend on it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)

    def target(self, **options: Any) -> LabelSet:
        return LabelSet.objects.named(Dataset.objects.named(options["dataset"]), options["name"])

from argparse import ArgumentParser
from typing import Any

from studies.models import Dataset
from usecases.commands import RequestCommand
from workflows.deidentification.requests import DeidentificationRequest
from workflows.deidentification.sources import unsafe_columns


class Command(RequestCommand):
    request_type = DeidentificationRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--yes", action="store_true", help="Do it. Otherwise only list the columns that would go.")

    def run(self, **options: Any) -> Any:
        if options["yes"]:
            return super().run(**options)
        unsafe = unsafe_columns(Dataset.objects.named(options["dataset"]), options["keep"] or ())
        summary = (
            f"Columns that would be dropped: {', '.join(unsafe) or 'none'}. Add --yes to clean the dataset for good."
        )
        return {"would_drop": unsafe, "summary": summary}

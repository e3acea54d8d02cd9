from argparse import ArgumentParser
from typing import Any

from accounts.log import Action, record
from studies.importing.commands import ImportCommand
from studies.models import Dataset
from studies.pacs.commands import add_search_arguments, count, search_from
from studies.pacs.feeding import check_schedule, schedule_pulls, stop_pulls
from studies.pacs.requests import PullRequest, dataset_to_feed
from usecases.commands import add_dataset_argument


class Command(ImportCommand):
    request_type = PullRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--clinical", action="store_true", help="keep identifiers, and show them to clinicians")
        add_search_arguments(parser)
        manner = parser.add_mutually_exclusive_group()
        manner.add_argument("--limit", type=count, help="pull no more than this many studies")
        manner.add_argument("--every", type=count, metavar="MINUTES", help="leave it to the scheduler, from now on")
        manner.add_argument("--stop", action="store_true", help="stop the dataset's schedule")

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        search = search_from(options)
        search.require_bounds()
        dataset = dataset_to_feed(options["dataset"], options["clinical"])
        return PullRequest(dataset=dataset, search=search.as_json(), limit=options["limit"])

    def run(self, **options: Any) -> Any:
        if options["stop"]:
            stop_pulls(dataset := Dataset.objects.named(options["dataset"]))
            summary = f"Stopped pulling new studies into {dataset}."
        elif minutes := options["every"]:
            check_schedule(search := search_from(options), minutes)
            dataset = dataset_to_feed(options["dataset"], options["clinical"])
            since = schedule_pulls(dataset, search, minutes).since
            summary = f"The scheduler pulls studies from {since} on into {dataset}, every {minutes:,} min."
        else:
            return super().run(**options)
        record(None, Action.CHANGED, summary, dataset=dataset)
        return {"summary": summary, "skipped": []}

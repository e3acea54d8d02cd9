from argparse import ArgumentParser
from typing import Any

from accounts.log import Action, record
from reporting.exchange.outbox import post_reports, set_send_on_signing, where_to
from reporting.exchange.requests import SendingRequest
from studies.models import Dataset
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = SendingRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--on-signing", choices=["on", "off"], help="Send nothing now, but choose whether later reports go at once."
        )

    def run(self, **options: Any) -> Any:
        if not options["on_signing"]:
            post_reports(Dataset.objects.named(options["dataset"]), None)
            return super().run(**options)
        dataset, wanted = Dataset.objects.named(options["dataset"]), options["on_signing"] == "on"
        set_send_on_signing(dataset, wanted)
        summary = f"Reports of {dataset} go to {where_to()} {'when they are signed' if wanted else 'only when sent'}."
        record(None, Action.CHANGED, summary, dataset=dataset)
        return {"summary": summary}

from typing import Any

from evaluation.reports.requests import DraftImportRequest
from usecases.commands import RequestCommand

SKIPPED_SHOWN = 10


class Command(RequestCommand):
    request_type = DraftImportRequest

    def describe(self, result: Any) -> str:
        skipped = (f"Skipped {each['place']}: {each['reason']}." for each in result["skipped"][:SKIPPED_SHOWN])
        return "\n".join([result["summary"], *skipped])

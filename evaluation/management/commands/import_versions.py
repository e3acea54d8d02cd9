from typing import Any

from evaluation.quality.requests import VersionImportRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = VersionImportRequest

    def describe(self, result: Any) -> str:
        return "\n".join(
            [result["summary"], *("Skipped {path}: {reason}".format(**file) for file in result["skipped"])]
        )

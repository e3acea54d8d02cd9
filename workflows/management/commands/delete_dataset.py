from typing import Any

from studies.models import Dataset
from usecases.commands import RequestCommand
from workflows.deletion.commands import DeleteCommand
from workflows.deletion.requests import DatasetDeletionRequest


class Command(DeleteCommand, RequestCommand):
    request_type = DatasetDeletionRequest

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        return DatasetDeletionRequest(name=options["name"])

    def target(self, **options: Any) -> Dataset:
        return Dataset.objects.named(options["name"])

    def run(self, **options: Any) -> Any:
        return (RequestCommand if options["yes"] else DeleteCommand).run(self, **options)

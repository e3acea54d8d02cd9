from typing import Any

from accounts.log import Action, record
from training.runs.requests import RunExportRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = RunExportRequest

    def run(self, **options: Any) -> Any:
        run = self.request(options).training
        record(None, Action.EXPORTED, f"The files of run {run.pk}", dataset=run.dataset)
        return super().run(**options)

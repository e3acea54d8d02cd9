from typing import Any

from training.runs.requests import RunImportRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = RunImportRequest

    def run(self, **options: Any) -> Any:
        model = super().run(**options)
        return {"model": model.name, "summary": f"Imported {model}."}

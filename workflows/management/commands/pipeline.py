from typing import Any

from evaluation.reports.models import Evaluation
from evaluation.reports.results import Results
from usecases.commands import RequestCommand
from workflows.pipeline.requests import PipelineRequest


class Command(RequestCommand):
    request_type = PipelineRequest

    def describe(self, result: Any) -> str:
        results = Results.as_launched(Evaluation.objects.get(pk=result["evaluation"]))
        tables = "\n\n".join(table.as_text() for table in (results.targets_table(), results.thresholds_table()))
        return f"{tables}\n\n{result['summary']}\nEvery figure: {result['url']}"

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from jobs.models import Queue
from usecases.commands import OverreadCommand, text_table
from webapp.doctor import configuration, endpoints, model_work, patients, processes, storage
from webapp.doctor.outcomes import CheckResult, CheckStatus, outcome_of

Checks = dict[str, Callable[[], str]]

WITH_THE_DATABASE: Checks = {
    **{f"queue {queue}": partial(processes.workers_of, queue) for queue in Queue.values},
    "scheduler": processes.scheduler,
    "file store": storage.file_store,
    "pseudonym key": configuration.pseudonym_key,
    "patients": patients.patients,
    "GPU": model_work.gpu,
    "weights": model_work.weights,
    "vLLM": endpoints.vllm,
}
WITHOUT_IT: Checks = {
    "broker": processes.broker,
    "cache": storage.cache,
    "LLM": endpoints.llm,
    "PACS": endpoints.pacs,
    "settings": configuration.configuration,
}


class Command(OverreadCommand):
    help = "Check all that Overread depends on, and say how to mend what is wrong."
    needs_database = False
    failed: list[str]

    def run(self, **options: Any) -> Any:
        outcomes = [database := outcome_of("database", processes.database)]
        for name, check in (WITH_THE_DATABASE | WITHOUT_IT).items():
            if database.status == CheckStatus.FAILED and name in WITH_THE_DATABASE:
                outcomes.append(CheckResult(name, CheckStatus.SKIPPED, "Mend the database first."))
            else:
                outcomes.append(outcome_of(name, check))
        self.failed = [outcome.name for outcome in outcomes if outcome.status == CheckStatus.FAILED]
        return {"healthy": not self.failed, "checks": [asdict(outcome) for outcome in outcomes]}

    def describe(self, result: Any) -> str:
        return text_table(("check", "status", "what was found"), (check.values() for check in result["checks"]))

    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **options)
        if self.failed and self._called_from_command_line:
            self.stdout.flush()
            sys.exit(f"Error: mend what failed: {', '.join(self.failed)}.")

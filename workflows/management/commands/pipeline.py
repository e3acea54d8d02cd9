from argparse import ArgumentParser
from typing import Any

from evaluation.reports.models import Evaluation
from evaluation.reports.results import Results
from jobs.models import Plan
from studies.models import Dataset
from usecases.commands import JobCommand, add_dataset_argument
from workflows.pipeline.job_kinds import plan_pipeline


class Command(JobCommand):
    help = "The whole loop: labels, a detector, SFT, DPO, PU-DPO, guidance, evaluation. Run again, it goes on."
    repeats_finished_work = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--backbone", help="a hub name or a folder (default: one that suits the hardware)")
        parser.add_argument("--encoder", help="the detector's: a hub name or a folder")
        parser.add_argument("--steps", type=int, help="of each training of the language model")
        parser.add_argument("--test-studies", type=int, help="draft at most this many")
        parser.add_argument("--seed", type=int, default=0, help="another seed makes another pipeline")

    def plan(self, **options: Any) -> Plan:
        choices = {name: options[name] for name in ("backbone", "steps", "test_studies", "seed", "encoder")}
        return plan_pipeline(Dataset.objects.named(options["dataset"]), **choices)

    def describe(self, result: Any) -> str:
        results = Results.as_launched(Evaluation.objects.get(pk=result["evaluation"]))
        tables = "\n\n".join(table.as_text() for table in (results.targets_table(), results.thresholds_table()))
        return f"{tables}\n\n{result['summary']}\nEvery figure: {result['url']}"

from argparse import ArgumentParser
from typing import Any

from errors import UserError
from jobs.models import Plan
from studies.models import Dataset
from usecases.commands import JobCommand, text_table
from workflows.demo.job_kinds import NAME, STUDIES, plan_demo
from workflows.demo.people import add_people


class Command(JobCommand):
    help = "Makes a dataset of phantom chest radiographs with known truth."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--studies", type=int, default=STUDIES, help=f"how many (default {STUDIES})")
        parser.add_argument("--seed", type=int, default=0, help="another seed draws other phantoms")
        parser.add_argument("--dataset", default=NAME, help=f"the dataset's name (default {NAME})")
        parser.add_argument(
            "--people", action="store_true", help="add a user of each role, and simulated readings and reports"
        )

    def plan(self, **options: Any) -> Plan:
        return plan_demo(options["studies"], options["seed"], options["dataset"])

    def run(self, **options: Any) -> Any:
        if not options["people"]:
            return super().run(**options)
        # Outside the job, whose result every researcher can read.
        if options["queue"]:
            raise UserError("--people prints passwords, which a queued job cannot. Leave out --queue.")
        result = super().run(**options)
        return result | {"people": add_people(Dataset.objects.named(result["dataset"]), options["seed"])}

    def describe(self, result: Any) -> str:
        people = [list(person.values()) for person in result.get("people", [])]
        table = f"\n\n{text_table(('role', 'username', 'password'), people)}" if people else ""
        return super().describe(result) + table

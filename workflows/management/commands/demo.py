from argparse import ArgumentParser
from typing import Any

from errors import UserError
from studies.models import Dataset
from usecases.commands import RequestCommand, text_table
from workflows.demo.people import add_people
from workflows.demo.requests import DemoRequest


class Command(RequestCommand):
    request_type = DemoRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--people", action="store_true", help="Add a user of each role, and simulated readings and reports."
        )

    def run(self, **options: Any) -> Any:
        if not options["people"]:
            return super().run(**options)
        # Outside the job, whose result every researcher can read.
        if options["queue"]:
            raise UserError("--people prints passwords, which a queued job cannot. Leave out --queue.")
        result = super().run(**options)
        return result | {"people": add_people(Dataset.objects.named(result["dataset"]), options["seed"] or 0)}

    def describe(self, result: Any) -> str:
        people = [list(person.values()) for person in result.get("people", [])]
        table = f"\n\n{text_table(('role', 'username', 'password'), people)}" if people else ""
        return super().describe(result) + table

from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from errors import UserError
from studies.importing.settling import settle
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Lists the joins that are held because their two sides disagree on the patient or study, and settles them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        for flag, meaning in (("--apply", "join what these hold"), ("--dismiss", "drop what these hold")):
            parser.add_argument(flag, nargs="+", type=int, default=[], metavar="NUMBER", help=meaning)

    def run(self, **options: Any) -> Any:
        conflicts = Dataset.objects.named(options["dataset"]).conflicts.open().order_by("pk")
        if both := set(options["apply"]) & set(options["dismiss"]):
            raise UserError(f"Conflict {min(both)} cannot be both applied and dismissed.")
        named = conflicts.in_bulk(options["apply"] + options["dismiss"])
        if unknown := {*options["apply"], *options["dismiss"]} - named.keys():
            raise UserError(f"The dataset has no open conflict {min(unknown)}. Run this without numbers to list them.")
        with transaction.atomic():
            for number, conflict in named.items():
                settle(conflict, number in options["apply"], None)
        return [
            {
                "conflict": conflict.pk,
                "kind": conflict.kind,
                "differences": conflict.differences,
                "study": conflict.study.key,
                "patient": conflict.study.patient.key,
                "path": conflict.origin,
                "reason": conflict.reason,
                "apply": conflict.choices[0],
            }
            for conflict in conflicts.select_related("study__patient")
        ]

    def describe(self, result: Any) -> str:
        if not result:
            return "No conflict is open."
        keys = ("conflict", "path", "study", "reason", "apply")
        return text_table([*keys[:-1], "--apply means"], ([one[key] for key in keys] for one in result))

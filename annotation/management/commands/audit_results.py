from argparse import ArgumentParser
from typing import Any

from annotation.campaigns.models import Campaign, Kind
from annotation.pair_audit.results import audit_table, verdicts_of
from annotation.pair_audit.rubric import NOTES
from evaluation.estimates import Estimate
from usecases.commands import OverreadCommand, text_table


class Command(OverreadCommand):
    help = "Prints a pair audit's verdicts overall, by stratum and by finding, with the readers' notes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the audit's name")

    def run(self, **options: Any) -> dict[str, Any]:
        audit = Campaign.objects.filter(kind=Kind.PAIR_AUDIT).named(options["name"])
        verdicts = verdicts_of(audit)
        return {
            "simulated": audit.simulated,
            "groups": {
                group.name: {
                    row.question.name: {"yes": row.yes, "unsure": row.unsure, "no": row.no, "rate": row.rate.as_json()}
                    for row in group.rows
                }
                for group in audit_table(verdicts)
            },
            "notes": [
                f"{one.reader} on {one.study_key}, {one.subtype}: {one.answers[NOTES.name]}"
                for one in verdicts
                if NOTES.name in one.answers
            ],
        }

    def describe(self, result: Any) -> str:
        rows = [
            (group, question, row["yes"], row["unsure"], row["no"], Estimate(**row["rate"]))
            for group, questions in result["groups"].items()
            for question, row in questions.items()
        ]
        table = text_table(("group", "question", "yes", "unsure", "no", "rate"), rows) if rows else "No verdicts yet."
        return table + "\nThese verdicts are simulated." * result["simulated"]

from argparse import ArgumentParser
from itertools import islice
from typing import Any

from accounts.log import Action, record
from studies.pacs.commands import add_search_arguments, count, search_from
from studies.pacs.endpoint import configured_pacs
from usecases.commands import OverreadCommand, text_table

COLUMNS = ("date", "patient_name", "patient_id", "accession", "modalities", "description", "instances")


class Command(OverreadCommand):
    help = "Lists studies in the PACS, with their patients' names. Nothing is imported."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_search_arguments(parser)
        parser.add_argument("--limit", type=count, default=100, help="list no more than this many (default 100)")

    def run(self, **options: Any) -> Any:
        limit = options["limit"]
        found = list(islice(search_from(options).results(configured_pacs()), limit + 1))
        record(None, Action.VIEWED, "Searched the PACS")
        studies = [
            {
                "date": str(listed.identifiers.date or ""),
                "patient_name": listed.patient_name,
                "patient_id": listed.identifiers.patient_id,
                "accession": listed.identifiers.accession,
                "study_uid": listed.identifiers.study_uid,
                "modalities": listed.modalities,
                "description": listed.description,
                "instances": listed.instances,
            }
            for listed in found[:limit]
        ]
        return {
            "studies": studies,
            "notes": ["There are more. Raise --limit, or narrow the search."] * (len(found) > limit),
        }

    def describe(self, result: Any) -> str:
        if not result["studies"]:
            return "The PACS lists no such study. Widen the days, or name other --modalities."
        rows = ([" ".join(str(study[column] or "").split()) for column in COLUMNS] for study in result["studies"])
        return text_table([column.replace("_", " ") for column in COLUMNS], rows)

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from accounts.log import Action, record
from evaluation.reports.rexrank import record_of, submission
from inference.models import ReportModel
from inference.responses import Response
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument


class Command(OverreadCommand):
    help = "Prints a model's drafts for a dataset's studies, less those that are out of date."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument("--model", required=True)
        parser.add_argument(
            "--rexrank", nargs="?", const="", metavar="FILE", help="in ReXrank's format: its FILE filled in, if given"
        )

    def run(self, **options: Any) -> Any:
        dataset, model = Dataset.objects.named(options["dataset"]), ReportModel.objects.named(options["model"])
        record(None, Action.EXPORTED, f"The drafts of {model}", dataset=dataset)
        drafts = model.drafts.current().filter(study__dataset=dataset).order_by("study")
        if options["rexrank"]:
            texts = {
                pk: Response(*sections).report
                for pk, *sections in drafts.values_list("study", "findings", "impression")
            }
            return submission(Path(options["rexrank"]), dataset, texts)
        if options["rexrank"] is not None:
            full = drafts.select_related("study__report", "study__frontal_image").prefetch_related("study__images")
            return {
                each.study.key: record_of(each.study, Response(each.findings, each.impression).report) for each in full
            }
        rows = drafts.values_list("study__key", "findings", "impression").iterator()
        return [{"study": key, "draft": Response(*sections).report} for key, *sections in rows]

    def describe(self, result: Any) -> str:
        if isinstance(result, dict):
            return json.dumps(result, indent=2)
        drafts = "\n\n".join(f"Study {each['study']}\n{each['draft']}" for each in result)
        return drafts or "It has no current draft for this dataset. Write some with `draft`."

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evaluation.reports.importing import import_drafts
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument

SKIPPED_SHOWN = 10


class Command(OverreadCommand):
    help = "Imports drafts that were made elsewhere, from CSV, XLSX or JSONL, for `evaluate`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="columns: study, and draft or findings and impression")
        add_dataset_argument(parser)
        parser.add_argument("--model", default="", help="the model's name (default: the column `model`, or the file's)")
        parser.add_argument("--study-column", default="", help="the column that names the study or its image")
        parser.add_argument("--text-column", default="", help="the column that holds the draft")
        parser.add_argument("--replace", action="store_true", help="replace drafts that the model already has")

    def run(self, **options: Any) -> Any:
        extras = {name: options[name] for name in ("replace", "study_column", "text_column")}
        return import_drafts(options["file"], Dataset.objects.named(options["dataset"]), options["model"], **extras)

    def describe(self, result: Any) -> str:
        skipped = (f"Skipped {each['place']}: {each['reason']}." for each in result["skipped"][:SKIPPED_SHOWN])
        return "\n".join([result["summary"], *skipped])

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from training.runs.exchange import import_result
from training.trainer.folder import RunFolder
from usecases.commands import OverreadCommand


class Command(OverreadCommand):
    help = "Make a model of a run that was exported from here and trained on another machine."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="the run's folder, or the result.zip in it")

    def run(self, **options: Any) -> Any:
        path = options["path"]
        model = import_result(RunFolder(path).result_zip if path.is_dir() else path)
        return {"model": model.name, "summary": f"Imported {model}."}

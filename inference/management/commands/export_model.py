from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from accounts.log import Action, record
from inference.model_card import exported_files
from inference.models import ReportModel
from storage.files import require_vacant, written_whole
from usecases.commands import OverreadCommand


class Command(OverreadCommand):
    help = "Write a model's PEFT adapter and its model card to a folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model")
        parser.add_argument("folder", type=Path)

    def run(self, **options: Any) -> Any:
        model = ReportModel.objects.named(options["model"])
        files, folder = exported_files(model), options["folder"].resolve()
        require_vacant(folder)
        with written_whole(folder) as partial:
            partial.mkdir()
            for name, content in files.items():
                (partial / name).write_bytes(content)
        record(None, Action.EXPORTED, f"The model {model}", dataset=model.dataset)
        return {"files": sorted(files), "summary": f"Wrote {', '.join(sorted(files))} to {folder}."}

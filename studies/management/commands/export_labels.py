from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from accounts.log import Action, record
from errors import UserError
from storage.files import written_whole
from studies.labels.exporting import chexpert_csv
from studies.models import Dataset, LabelSet
from usecases.commands import OverreadCommand, add_dataset_argument


class Command(OverreadCommand):
    help = "Write a label set as a CSV table in CheXpert's format."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("label_set", metavar="SET")
        parser.add_argument("out", nargs="?", type=Path, metavar="OUT.csv", help="default: standard output")
        add_dataset_argument(parser)

    def run(self, **options: Any) -> Any:
        label_set = LabelSet.objects.named(Dataset.objects.named(options["dataset"]), options["label_set"])
        table, out = chexpert_csv(label_set), options["out"]
        record(None, Action.EXPORTED, f"The label set {label_set}", dataset=label_set.dataset)
        if not out:
            return {"csv": table}
        if out.is_dir():
            raise UserError(f"{out} is a folder. Name the file to write, such as {out / 'labels.csv'}.")
        try:
            with written_whole(out) as partial:
                partial.write_text(table, "utf-8", newline="")
        except OSError as error:
            raise UserError(f"Cannot write {out} ({error.strerror}). Choose another place.") from error
        return {"file": str(out), "summary": f"Wrote {label_set} to {out}."}

    def describe(self, result: Any) -> str:
        # A carriage return counts as a control character, and would be printed as a replacement mark.
        return result.get("csv", "").replace("\r\n", "\n") or result["summary"]

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from errors import UserError, known_cause
from inference.backbones.location import LLAVA_RAD
from usecases.commands import OverreadCommand


class Command(OverreadCommand):
    help = "Assembles LLaVA-Rad's published parts into a folder that serves as a backbone."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="a new folder, for about 14 GB")
        parser.add_argument("--source", default=LLAVA_RAD, help="LLaVA-Rad's hub name or folder (default: %(default)s)")
        parser.add_argument("--base", default="lmsys/vicuna-7b-v1.5", help="Vicuna's (default: %(default)s)")

    def run(self, **options: Any) -> dict[str, Any]:
        folder = options["folder"].expanduser().resolve()
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} is there already. Name a new or empty folder.")
        from inference.backbones.llava_rad_conversion import convert

        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            parameters = convert(options["source"], options["base"], folder, self._say)
        except OSError as error:
            cause = known_cause(error) or f"Cannot write {folder} ({error.strerror}). Choose another place."
            raise UserError(cause) from error
        return {"folder": str(folder), "parameters": parameters}

    def _say(self, activity: str) -> None:
        if self.stderr.isatty():
            self.stderr.write(activity, style_func=str)

    def describe(self, result: dict[str, Any]) -> str:
        return "Wrote {folder}, with {parameters:,} parameters. Give that folder as the backbone.".format(**result)

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from errors import UserError
from evaluation.estimates import Estimate
from training.pairs.causes import EXPLANATIONS
from training.pairs.requests import PairsRequest
from usecases.commands import RequestCommand, text_table


class Command(RequestCommand):
    request_type = PairsRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--uncertain", choices=("positive", "negative"), default="positive")
        parser.add_argument("--correction-prompt", type=Path, metavar="FILE", help="The LLM editor's first prompt.")
        parser.add_argument("--contrast-prompt", type=Path, metavar="FILE", help="Its second.")

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        if options["from_reports"] and options["model"]:
            raise UserError("--from-reports samples no model. Leave out either that or --model.")
        files = {name: options[name] for name in ("correction_prompt", "contrast_prompt") if options[name]}
        if files and options["editor"] != "llm":
            raise UserError("Only the LLM editor takes prompts. Add --editor llm.")
        prompts = {name: _read(path) for name, path in files.items()}
        return super().request(options, uncertain_is_stated=options["uncertain"] == "positive", **prompts)

    def describe(self, result: Any) -> str:
        drops = [(EXPLANATIONS[cause], count) for cause, count in result["drops"].items()]
        leaks = [(finding, str(Estimate(**leak))) for finding, leak in result["leak"].items()]
        tables = ((("finding", "leak (0.5 or under is none)"), leaks), (("cause", "dropped"), drops))
        return "\n".join([result["summary"], *(text_table(header, rows) for header, rows in tables if rows)])


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read the prompt in {path}. Give a text file in UTF-8.") from error

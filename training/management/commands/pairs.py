from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from errors import UserError
from evaluation.estimates import Estimate
from jobs.models import Plan
from training.arguments import add_target_arguments, chosen_model, dataset_and_labels
from training.pairs.causes import EXPLANATIONS
from training.pairs.config import EDITORS, PAIRS_PER_SUBTYPE
from training.pairs.job_kinds import plan_pairs
from training.pairs.prompts import CONTRAST, CORRECTION
from usecases.commands import JobCommand, text_table


class Command(JobCommand):
    help = "Makes preference pairs: samples a model, corrects and edits the samples, and filters them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_target_arguments(parser, "the model to sample (default: the dataset's latest SFT model, else the backbone)")
        parser.add_argument("--from-reports", action="store_true", help="sample no model: edit the reports themselves")
        parser.add_argument(
            "--pairs", type=int, default=PAIRS_PER_SUBTYPE, metavar="N", help="per subtype, to train on"
        )
        parser.add_argument("--validation-pairs", type=int, default=0, metavar="N", help="per subtype")
        parser.add_argument("--uncertain", choices=("positive", "negative"), default="positive")
        parser.add_argument("--editor", choices=EDITORS, default="rules", help="llm asks OVERREAD_LLM_URL")
        parser.add_argument("--correction-prompt", type=Path, metavar="FILE", help="the LLM editor's first prompt")
        parser.add_argument("--contrast-prompt", type=Path, metavar="FILE", help="the LLM editor's second prompt")

    def plan(self, **options: Any) -> Plan:
        if options["from_reports"] and options["model"]:
            raise UserError("--from-reports samples no model. Leave out either that or --model.")
        if options["editor"] != "llm" and (options["correction_prompt"] or options["contrast_prompt"]):
            raise UserError("Only the LLM editor takes prompts. Add --editor llm.")
        dataset, label_set = dataset_and_labels(options)
        return plan_pairs(
            dataset,
            None if options["from_reports"] else chosen_model(dataset, options),
            label_set,
            options["subtypes"],
            options["pairs"],
            options["validation_pairs"],
            options["seed"],
            options["editor"],
            uncertain_is_stated=options["uncertain"] == "positive",
            correction_prompt=_prompt(options["correction_prompt"], CORRECTION),
            contrast_prompt=_prompt(options["contrast_prompt"], CONTRAST),
        )

    def describe(self, result: Any) -> str:
        drops = [(EXPLANATIONS[cause], count) for cause, count in result["drops"].items()]
        leaks = [(finding, str(Estimate(**leak))) for finding, leak in result["leak"].items()]
        tables = ((("finding", "leak (0.5 or under is none)"), leaks), (("cause", "dropped"), drops))
        return "\n".join([result["summary"], *(text_table(header, rows) for header, rows in tables if rows)])


def _prompt(path: Path | None, default: str) -> str:
    try:
        return path.read_text(encoding="utf-8") if path else default
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read the prompt in {path}. Give a text file in UTF-8.") from error

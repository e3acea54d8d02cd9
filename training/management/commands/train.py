from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from training.runs.requests import SETTINGS, TrainingRequest, settings_among
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = TrainingRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        group = parser.add_argument_group("settings that differ from the preset")
        for setting in SETTINGS:
            kind: Any = {"action": BooleanOptionalAction} if setting.type is bool else {"type": setting.type}
            group.add_argument(f"--{setting.name.replace('_', '-')}", help=setting.metadata["meaning"], **kind)

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        return super().request(options, settings=settings_among(options))

    def describe(self, result: Any) -> str:
        if "losses" not in result:
            return f"Prepared as run {', '.join(map(str, result['runs']))}. Write it out with `export_run`."
        losses = result["losses"]
        course = f"from {losses[0]:.4f} to {losses[-1]:.4f}"
        return f"Trained {result['model']} for {len(losses)} steps. The loss went {course}."

from typing import Any

from django.core.management import CommandParser

from usecases.commands import OverreadCommand, text_table
from workflows.deletion.deleting import Deletable, delete, foresee_deletion


class DeleteCommand(OverreadCommand):
    """Subclasses write `target`."""

    def target(self, **options: Any) -> Deletable:
        raise NotImplementedError

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("name")
        parser.add_argument("--yes", action="store_true", help="delete it; otherwise only list what would go with it")
        return parser

    def run(self, **options: Any) -> Any:
        target = self.target(**options)
        deletion = delete(target, None) if options["yes"] else foresee_deletion(target)
        deletion.require_free()
        summary = f"Deleted {deletion.title}." if options["yes"] else f"Add --yes to delete {deletion.title} for good."
        return {"deleted": options["yes"], "with_it": deletion.counts, "summary": summary}

    def describe(self, result: Any) -> str:
        table = text_table(["with it", "count"], [(name, f"{count:,}") for name, count in result["with_it"].items()])
        return f"{table}\n\n{result['summary']}" if result["with_it"] else str(result["summary"])

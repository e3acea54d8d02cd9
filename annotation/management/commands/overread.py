from argparse import ArgumentParser
from typing import Any

from annotation.overread.models import OverreadList
from annotation.overread.requests import OverreadRequest
from errors import UserError
from usecases.commands import RequestCommand, text_table


class Command(RequestCommand):
    request_type = OverreadRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--top", type=int, default=20, help="How many to print.")

    def run(self, **options: Any) -> Any:
        if not 0 <= options["top"] <= 10**9:
            raise UserError("--top takes the number of reports to print, such as 20.")
        result = super().run(**options)
        if "list" in result:
            top = OverreadList.objects.get(pk=result["list"]).ranked().select_related("study")[: options["top"]]
            result["top"] = [
                {"study": each.study.key, "chance": each.chance, "findings": dict(each.likeliest_first())}
                for each in top
            ]
        return result

    def describe(self, result: Any) -> str:
        rows = [
            (
                each["study"],
                f"{each['chance']:.3f}",
                ", ".join(f"{name} {own:.3f}" for name, own in each["findings"].items()),
            )
            for each in result["top"]
        ]
        table = text_table(("study", "chance", "not stated"), rows)
        return f"{table}\n\n{result['summary']} The list is at {result['url']}"

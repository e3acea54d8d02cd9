from argparse import ArgumentParser
from typing import Any

from evaluation.estimates import Estimate
from inference.models import ReportModel
from reporting.feedback.statistics import FATES, by_model
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Shows for each model what clinicians made of its drafts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)

    def run(self, **options: Any) -> list[dict[str, Any]]:
        names = dict(ReportModel.objects.values_list("pk", "name"))
        found = by_model(Dataset.objects.named(options["dataset"]))
        return [{"model": names.get(each.model_id or 0), **each.as_json()} for each in found]

    def describe(self, result: Any) -> str:
        if not result:
            return "No draft has been signed or rejected yet. Make a model active with `activate`."
        rows, changes = [], []
        for each in result:
            name = (each["model"] or "no draft") + " (simulated)" * each["simulated"]
            figures = (_shown(each[key]) for key in (*FATES, "median_seconds"))
            rows.append((name, each["drafts"], each["signed"], *figures))
            changes += [
                (name, way, finding, share["count"], _shown(share))
                for way in ("added", "removed")
                for finding, share in each[way].items()
            ]
        tables = [text_table(("model", "drafts", "signed", *FATES, "median seconds"), rows)]
        if changes:
            tables.append(text_table(("model", "change", "finding", "reports", "share"), changes))
        return "\n\n".join(tables)


def _shown(figure: dict[str, Any]) -> str:
    return "-" if figure["value"] is None else str(Estimate(figure["value"], figure["low"], figure["high"]))

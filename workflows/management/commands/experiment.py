from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from errors import UserError
from storage.files import make_folder
from usecases.commands import RequestCommand, text_table
from workflows.experiment.design import START
from workflows.experiment.models import Experiment
from workflows.experiment.requests import ExperimentRequest
from workflows.experiment.tables import method_of, tables_of


class Command(RequestCommand):
    request_type = ExperimentRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--export", type=Path, metavar="FOLDER", help="Write the charts as SVG.")

    def run(self, **options: Any) -> Any:
        if options["export"]:
            if options["queue"]:
                raise UserError("--export needs the results at once. Leave out --queue, or use the page.")
            make_folder(options["export"])
        result = super().run(**options)
        if options["queue"]:
            return result
        self.experiment = Experiment.objects.get(pk=result["experiment"])
        for note in result["notes"]:
            self.stderr.write(f"Note: {note}", style_func=str)
        if options["export"]:
            from workflows.experiment.charts import charts_of

            for chart in charts_of(self.experiment):
                (options["export"] / f"{slugify(chart.description)}.svg").write_text(chart.svg, encoding="utf-8")
        return [row for row in self.experiment.results if row["method"] != START]

    def describe(self, result: Any) -> str:
        parts = [method_of(self.experiment)]
        for table in tables_of(self.experiment):
            rows = [(line.arm, *line.figures, line.verdict) for line in table.lines]
            parts.append(text_table((table.title, *table.header, ""), rows))
        garbled, drafts = (sum(row[count] for row in self.experiment.results) for count in ("garbled", "drafts"))
        parts.append(f"Garbled drafts: {garbled:,} of {drafts:,}. The charts: {self.experiment.get_absolute_url()}")
        return "\n\n".join(parts)

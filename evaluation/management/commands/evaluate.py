from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from accounts.log import Action, record
from errors import UserError
from evaluation.reports.by_study import scores_csv
from evaluation.reports.choices import reference_key, reference_named
from evaluation.reports.evidence import attribute_names
from evaluation.reports.metrics.figures import metric_named
from evaluation.reports.metrics.sample import UncertainPolicy, Unmentioned
from evaluation.reports.models import Evaluation, Section
from evaluation.reports.requests import EvaluationRequest
from evaluation.reports.results import Results
from storage.files import make_folder
from studies.models import Dataset
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = EvaluationRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--reference", help="A label set, or `reports`. Default: `truth` where there is one, else the reports.")
        add("--section", default="report", choices=Section.values)
        add("--uncertain", default="positive", choices=list(map(str, UncertainPolicy)))
        add("--unmentioned", default="negative", choices=list(map(str, Unmentioned)))
        add("--by", metavar="ATTRIBUTE", help="Also break results down by sex, age, race, view or any attribute.")
        add(
            "--export",
            type=Path,
            metavar="FOLDER",
            help="Write every table as CSV and LaTeX, charts as SVG, and scores.csv.",
        )

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        dataset = Dataset.objects.named(options["dataset"])
        choices = {name: options[name] for name in ("section", "uncertain", "unmentioned")}
        choices["labeler"] = (options["labelers"] or ["rules"])[0]
        if options["reference"]:
            choices["reference"] = reference_key(reference_named(dataset, options["reference"]))
        if options["queue"] and (options["by"] or options["export"]):
            raise UserError("--by and --export need the results at once. Leave out --queue, or use the page.")
        if options["by"] and options["by"] not in (known := attribute_names(dataset.studies.all())):
            raise UserError(f"{dataset} has no attribute {options['by']!r}. Choose from {', '.join(known)}.")
        if options["export"]:
            make_folder(options["export"])
        return super().request(options, choices=choices)

    def run(self, **options: Any) -> Any:
        result = super().run(**options)
        if options["queue"]:
            return result
        evaluation = Evaluation.objects.get(pk=result["evaluation"])
        self.results = Results.as_launched(evaluation)
        self.subgroups = [self.results.subgroups_table(options["by"], "micro_3")] if options["by"] else []
        for table in self.subgroups:
            result["subgroups"] = table.as_json()
        if options["export"]:
            result["exported"] = _export(self.results, options["export"], options["by"])
            record(None, Action.EXPORTED, "The tables and charts of an evaluation", dataset=options["dataset"])
        return result

    def describe(self, result: Any) -> str:
        results = self.results
        tables = [results.targets_table(), results.averages_table(), results.significant_errors_table()]
        tables += [results.thresholds_table()] if results.findings_with_preferences() else []
        tables += [*results.text_tables(), *self.subgroups]
        unavailable = [
            f"{metric_named(name).name} is unavailable. {how}" for name, how in result["unavailable"].items()
        ]
        return "\n\n".join(
            [
                f"On {result['coverage']}. {results.evidence.choices}",
                *("\n".join([table.as_text(), *table.differences_in_words()]) for table in tables),
                "\n".join([result["summary"], f"Every figure: {result['url']}", *unavailable]),
            ]
        )


def _export(results: Results, folder: Path, by: str | None) -> list[str]:
    from evaluation.reports.tabs import TABS

    files = {"scores.csv": scores_csv(results.evidence)}
    for tab in TABS.values():
        content = tab(results, {"by": by})
        for table in content.tables:
            files |= {f"{table.slug}.csv": table.as_csv(), f"{table.slug}.tex": table.as_latex()}
        files |= {f"{slugify(chart.description)}.svg": chart.svg for chart in content.charts}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return list(files)

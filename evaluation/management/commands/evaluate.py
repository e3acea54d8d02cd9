from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from accounts.log import Action, record
from errors import UserError
from evaluation.reports.choices import reference_key, reference_named
from evaluation.reports.evaluations import default_models
from evaluation.reports.evidence import attribute_names
from evaluation.reports.job_kinds import plan_evaluation
from evaluation.reports.metrics.figures import METRICS
from evaluation.reports.metrics.sample import UncertainPolicy, Unmentioned
from evaluation.reports.models import Evaluation, Section
from evaluation.reports.results import Results
from inference.registry import model_or_backbone
from jobs.models import Plan
from storage.files import make_folder
from studies.findings import TARGET_FINDINGS
from studies.labelers import LABELERS
from studies.models import Dataset
from studies.splits import Split
from usecases.commands import JobCommand, add_dataset_argument


class Command(JobCommand):
    help = "Drafts reports with each model, and judges them against a reference, with intervals."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add = parser.add_argument
        add(
            "--models",
            nargs="+",
            metavar="MODEL",
            help="models or backbones, the baseline first (default: the newest and its parent)",
        )
        add("--split", default="test", choices=[*map(str, Split), "all"])
        add("--limit", type=int, help="use at most this many studies of the split")
        add("--reference", help="a label set, or `reports` (default: `truth` where there is one, else the reports)")
        add("--labelers", nargs="+", default=["rules"], choices=LABELERS, help="the figures use the first")
        add("--section", default="report", choices=Section.values)
        add("--uncertain", default="positive", choices=list(map(str, UncertainPolicy)))
        add("--unmentioned", default="negative", choices=list(map(str, Unmentioned)))
        add(
            "--findings",
            nargs="+",
            default=TARGET_FINDINGS,
            metavar="FINDING",
            help="those to compute preferences for",
        )
        add("--by", metavar="ATTRIBUTE", help="also break results down by sex, age, race, view or any attribute")
        add("--no-learned-scorers", action="store_true", help="skip BERTScore, RadGraph and RadCliQ")
        add("--allow-leakage", action="store_true", help="evaluate on patients that a model saw, and mark its figures")
        add("--export", type=Path, metavar="FOLDER", help="write every table as CSV and LaTeX, and every chart as SVG")

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        choices = {name: options[name] for name in ("section", "uncertain", "unmentioned")}
        choices["labeler"] = options["labelers"][0]
        if options["reference"]:
            choices["reference"] = reference_key(reference_named(dataset, options["reference"]))
        if options["queue"] and (options["by"] or options["export"]):
            raise UserError("--by and --export need the results at once. Leave out --queue, or use the page.")
        if options["by"] and options["by"] not in (known := attribute_names(dataset.studies.all())):
            raise UserError(f"{dataset} has no attribute {options['by']!r}. Choose from {', '.join(known)}.")
        if options["export"]:
            make_folder(options["export"])
        return plan_evaluation(
            dataset,
            [model_or_backbone(name) for name in options["models"] or []] or default_models(dataset),
            options["split"],
            options["limit"],
            labelers=options["labelers"],
            findings=options["findings"],
            learned_scorers=not options["no_learned_scorers"],
            allow_leakage=options["allow_leakage"],
            choices=choices,
        )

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
        tables = [results.targets_table(), results.averages_table()]
        tables += [results.thresholds_table()] if results.findings_with_preferences() else []
        tables += [*results.text_tables(), *self.subgroups]
        unavailable = [f"{METRICS[name].name} is unavailable. {how}" for name, how in result["unavailable"].items()]
        return "\n\n".join(
            [
                f"On {result['coverage']}. {results.evidence.choices}",
                *("\n".join([table.as_text(), *table.differences_in_words()]) for table in tables),
                "\n".join([result["summary"], f"Every figure: {result['url']}", *unavailable]),
            ]
        )


def _export(results: Results, folder: Path, by: str | None) -> list[str]:
    from evaluation.reports.tabs import TABS

    files: dict[str, str] = {}
    for tab in TABS.values():
        content = tab(results, {"by": by})
        for table in content.tables:
            files |= {f"{table.slug}.csv": table.as_csv(), f"{table.slug}.tex": table.as_latex()}
        files |= {f"{slugify(chart.description)}.svg": chart.svg for chart in content.charts}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return list(files)

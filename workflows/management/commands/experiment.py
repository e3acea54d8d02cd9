from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from errors import UserError
from inference.registry import model_or_backbone
from jobs.models import Plan
from storage.files import make_folder
from studies.models import Dataset, LabelSet
from training.presets import PRESETS
from usecases.commands import JobCommand, add_dataset_argument, text_table
from workflows.experiment.design import METHODS, START
from workflows.experiment.job_kinds import plan_experiment
from workflows.experiment.models import Experiment
from workflows.experiment.planning import make_design
from workflows.experiment.tables import method_of, tables_of

AS_THEY_ARE = (
    "methods", "rates", "priors", "mild", "seeds", "folds", "split", "preset", "studies", "test_studies", "sft_steps",
    "steps", "batch", "learning_rate", "beta",
)  # fmt: skip


class Command(JobCommand):
    help = "Removes a finding from some reports, trains each method on them, and tests on clean labels."
    repeats_finished_work = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add = parser.add_argument
        add("--finding", required=True)
        add("--rates", nargs="+", type=float, default=[], help="shares of positive reports (default: 0 0.1 0.2 0.3)")
        add("--methods", nargs="+", choices=METHODS, default=[], help="default: dpo pu-dpo")
        add("--seeds", type=int, default=3, help="how many")
        add("--priors", nargs="+", type=float, default=[], metavar="α", help="also give PU-DPO these wrong priors")
        add("--mild", action="store_true", help="also remove mentions mostly from mild cases")
        add("--labels", metavar="SET", help="default: `truth` where there is one, else the reports' labels")
        add("--reference", metavar="SET", help="remove nothing, and judge the reports' own omissions by these readers")
        add("--folds", type=int, default=1, help="cross-validate over all patients")
        add("--split", choices=["test", "validation"], default="test", help="tune on validation alone")
        add("--from", dest="start", metavar="MODEL", help="a backbone, or a model of another dataset")
        add("--preset", choices=PRESETS, default="machine")
        add("--export", type=Path, metavar="FOLDER", help="write the charts as SVG")
        add = parser.add_argument_group("settings that differ from the preset").add_argument
        add("--studies", type=int, help="the most to train on")
        add("--test-studies", type=int, help="the most to judge on")
        add("--sft-steps", type=int, help="of the SFT that makes the starting model; 0 starts without one")
        add("--steps", type=int, help="of each arm")
        add("--batch", type=int)
        add("--learning-rate", type=float)
        add("--beta", type=float)

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        choices = {name: options[name] for name in AS_THEY_ARE}
        choices |= {
            name: LabelSet.objects.named(dataset, options[name]) for name in ("labels", "reference") if options[name]
        }
        start = model_or_backbone(options["start"]) if options["start"] else None
        if options["export"]:
            if options["queue"]:
                raise UserError("--export needs the results at once. Leave out --queue, or use the page.")
            make_folder(options["export"])
        return plan_experiment(make_design(dataset, options["finding"], start=start, **choices))

    def run(self, **options: Any) -> Any:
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

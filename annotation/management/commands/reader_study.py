from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

from annotation.campaigns.forms import add_campaign_arguments
from annotation.campaigns.membership import users_named
from annotation.reader_study.design import ReaderStudyDesign, draw_sample, set_up
from annotation.reader_study.models import SAMPLED_PURPOSES, Judged
from annotation.reader_study.preview import SUPPOSED_RATES, cautions, demographics, precision
from evaluation.estimates import Estimate
from studies.models import Dataset, LabelSet
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Sets up a reader study on a stratified sample. The defaults are the PU-DPO paper's."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add_campaign_arguments(parser, ReaderStudyDesign.readers_per_case)
        parser.add_argument("--adjudicators", nargs="+", default=[], metavar="USER")
        parser.add_argument("--findings", nargs="+", default=ReaderStudyDesign.findings, metavar="FINDING")
        parser.add_argument(
            "--strata",
            nargs="*",
            default=ReaderStudyDesign.strata,
            help="attributes, and findings for their status in the report",
        )
        parser.add_argument("--report-labels", metavar="SET", help="the label set that gives that status")
        parser.add_argument("--per-stratum", type=int, default=ReaderStudyDesign.per_stratum, help="patients, at most")
        parser.add_argument("--size", type=int, help="cases in all, at most")
        parser.add_argument(
            "--written-share",
            type=float,
            default=ReaderStudyDesign.written_share,
            help="of cases that also get a written report",
        )
        parser.add_argument(
            "--fewest-readings",
            type=int,
            default=ReaderStudyDesign.fewest_readings,
            help="that a reader needs to count",
        )
        parser.add_argument(
            "--judged", choices=Judged.values, default=ReaderStudyDesign.judged, help="what readers are shown"
        )
        parser.add_argument(
            "--purpose", choices=SAMPLED_PURPOSES, default=ReaderStudyDesign.purpose, help="decides the splits"
        )

    def run(self, **options: Any) -> dict[str, Any]:
        dataset, labels = Dataset.objects.named(options["dataset"]), options["report_labels"]
        values: dict[str, Any] = options | {
            "dataset": dataset,
            "report_labels": LabelSet.objects.named(dataset, labels) if labels else None,
            "readers_per_case": options["readers_per_case"] or None,
        }
        design = ReaderStudyDesign(**{field.name: values[field.name] for field in fields(ReaderStudyDesign)})
        sample = draw_sample(design)
        result = {
            "cases": len(sample.studies),
            "written": len(sample.written),
            "strata": {
                name: {"studies": one.population, "cases": len(one.drawn)} for name, one in sample.strata.items()
            },
            "demographics": {name: dict(counts) for name, counts in demographics(sample.studies).items()},
            "intervals": {row.finding: [one.as_json() for one in row.intervals] for row in precision(design, sample)},
            "notes": cautions(design, sample),
        }
        if options["preview"]:
            return result
        reader_study = set_up(design, users_named(options["readers"]), users_named(options["adjudicators"]))
        return result | {"name": reader_study.name, "url": reader_study.get_absolute_url()}

    def describe(self, result: Any) -> str:
        strata = ((name, *counts.values()) for name, counts in result["strata"].items())
        parts = [text_table(("stratum", "studies", "cases"), strata)]
        if result["intervals"]:
            rows = ((finding, *(Estimate(**one) for one in row)) for finding, row in result["intervals"].items())
            parts.append(text_table(("a hidden rate", *(f"near {rate}" for rate in SUPPOSED_RATES)), rows))
        outcome = f"Opened {result['name']} at {result['url']}" if "name" in result else "The sample"
        return "\n\n".join([*parts, f"{outcome}: {result['cases']} cases, {result['written']} with a written report."])

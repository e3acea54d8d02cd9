from argparse import ArgumentParser
from typing import Any

from annotation.campaigns.forms import add_campaign_arguments
from annotation.campaigns.membership import users_named
from annotation.pair_audit.design import PAPER_SIZES, AuditDesign, auditable_pair_set, draw_pairs, set_up_audit
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Sets up an audit of a stratified sample of preference pairs. The defaults are the PU-DPO paper's."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add_campaign_arguments(parser, AuditDesign.readers_per_case)
        parser.add_argument("--pair-set", type=int, help="its number; by default the dataset's latest")
        parser.add_argument("--findings", nargs="+", default=AuditDesign.findings, metavar="FINDING")
        for stratum, size in PAPER_SIZES.items():
            parser.add_argument(f"--{stratum.replace('_', '-')}", type=int, default=size, help="pairs per finding")

    def run(self, **options: Any) -> dict[str, Any]:
        design = AuditDesign(
            auditable_pair_set(Dataset.objects.named(options["dataset"]), options["pair_set"]),
            sizes={stratum: options[stratum] for stratum in PAPER_SIZES},
            readers_per_case=options["readers_per_case"] or None,
            **{name: options[name] for name in ("name", "findings", "seed", "instructions")},
        )
        strata = [
            {"finding": cell.finding, "stratum": cell.stratum, "pairs": cell.available, "cases": len(cell.drawn)}
            for cell in draw_pairs(design)
        ]
        if options["preview"]:
            return {"strata": strata}
        audit = set_up_audit(design, users_named(options["readers"]))
        return {"strata": strata, "name": audit.name, "url": audit.get_absolute_url()}

    def describe(self, result: Any) -> str:
        table = text_table(list(result["strata"][0]), (list(cell.values()) for cell in result["strata"]))
        return table + (f"\n\nOpened {result['name']} at {result['url']}" if "name" in result else "")

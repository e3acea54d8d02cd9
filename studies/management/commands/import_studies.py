from argparse import ArgumentParser
from typing import Any

from jobs.models import Plan
from studies.importing.commands import ImportCommand, add_keep_argument
from studies.importing.job_kinds import plan_import
from studies.importing.layouts import LAYOUTS
from usecases.commands import add_dataset_argument


class Command(ImportCommand):
    help = "Imports images and reports from a folder, an archive or a manifest. A second run adds only what is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="a folder, a zip or tar archive, a manifest, or one image")
        add_dataset_argument(parser)
        add_keep_argument(parser)
        parser.add_argument("--layout", choices=LAYOUTS, default="", help="by default it is detected")
        parser.add_argument("--in-place", action="store_true", help="index the files where they lie, without copying")
        parser.add_argument("--clinical", action="store_true", help="keep identifiers, and show them to clinicians")
        parser.add_argument(
            "--split",
            choices=["own", "patient"],
            default="own",
            help="the source's own split where it has one (the default), or 60/30/10 by patient",
        )
        for flag, verb in (("--release", "import"), ("--reject", "leave out for good")):
            parser.add_argument(
                flag, nargs="+", default=[], metavar="FILE", help=f"{verb} these files that were held back"
            )

    def plan(self, **options: Any) -> Plan:
        chosen = {name: options[name] for name in ("layout", "in_place", "clinical", "release", "reject", "keep")}
        return plan_import(options["path"], options["dataset"], own_split=options["split"] == "own", **chosen)

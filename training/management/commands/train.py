from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from typing import Any

from errors import UserError
from inference.registry import model_or_backbone
from jobs.models import Plan
from studies.models import Dataset, LabelSet
from training.methods import TrainingMethod
from training.presets import PRESETS, Settings
from training.runs.job_kinds import plan_training
from training.runs.orders import RATE_SOURCES, at_image_size, make_order
from usecases.commands import JobCommand, add_dataset_argument

SETTINGS = [setting for setting in fields(Settings) if setting.name != "learning_rate"]


class Command(JobCommand):
    help = "Train a model. The labels, pairs, hidden rates or rollouts that it lacks are made first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        add = parser.add_argument
        add("--method", required=True, choices=[method.value for method in TrainingMethod])
        add("--from", dest="start", metavar="MODEL", help="a model or backbone (default: latest SFT, else backbone)")
        add("--image-size", type=int, help="pixels, where the run starts from a backbone")
        add("--preset", choices=PRESETS, default="machine")
        add("--name", default="", help="of the model")
        add("--labels", metavar="SET", help="the label set of the reports (default: rules)")
        add("--subtypes", nargs="+", default=[], metavar="SLUG", help="default: the paper's seven")
        add("--ignore-uncertain", action="store_true", help="an uncertain mention does not count as stated")
        add("--editor", choices=["rules", "llm"], default="rules", help="of the pairs")
        add("--pair-set", type=int, metavar="ID", help="train on these pairs")
        add("--rate-source", choices=RATE_SOURCES, default="")
        add("--rate-reference", metavar="SET", help="take hidden rates from these radiologists' labels")
        add("--hidden-rates", nargs="+", default=[], metavar="[SUBTYPE=]RATE")
        add("--stratify-by", default="", metavar="ATTRIBUTE", help="hidden rates per stratum: view, score-band, ...")
        add("--sweep", action="store_true", help="also train at hidden rates 0.03 lower and higher")
        add("--reward", choices=["radcliq", "f1"], default="", help="GRPO's (default: RadCliQ if available)")
        add("--gpus", type=int, default=1, help="processes, one a card")
        add("--elsewhere", action="store_true", help="only prepare it for `export_run`")
        add("--learning-rate", type=float, nargs="+", default=[], help="one, or a grid from which validation chooses")
        group = parser.add_argument_group("settings that differ from the preset")
        for setting in SETTINGS:
            kind: Any = {"action": BooleanOptionalAction} if setting.type is bool else {"type": setting.type}
            group.add_argument(f"--{setting.name.replace('_', '-')}", help=setting.metadata["meaning"], **kind)

    def plan(self, **options: Any) -> Plan:
        dataset = Dataset.objects.named(options["dataset"])
        start = at_image_size(model_or_backbone(options["start"]) if options["start"] else None, options["image_size"])
        pair_set = dataset.pair_sets.filter(pk=options["pair_set"] or 0).first()
        if options["pair_set"] and not pair_set:
            raise UserError(f"{dataset} has no pair set {options['pair_set']}. Its page lists those that it has.")
        as_they_are = (
            "name",
            "subtypes",
            "editor",
            "rate_source",
            "stratify_by",
            "sweep",
            "reward",
            "gpus",
            "elsewhere",
        )
        order = make_order(
            dataset,
            TrainingMethod(options["method"]),
            start=start,
            preset_name=options["preset"],
            overrides={each.name: options[each.name] for each in SETTINGS if options[each.name] is not None},
            learning_rates=options["learning_rate"],
            label_set=options["labels"] and LabelSet.objects.named(dataset, options["labels"]),
            rate_reference=options["rate_reference"] and LabelSet.objects.named(dataset, options["rate_reference"]),
            hidden_rates=";".join(options["hidden_rates"]),
            uncertain_is_stated=not options["ignore_uncertain"],
            pair_set=pair_set,
            **{name: options[name] for name in as_they_are},
        )
        return plan_training(order)

    def describe(self, result: Any) -> str:
        if "losses" not in result:
            return f"Prepared as run {', '.join(map(str, result['runs']))}. Write it out with `export_run`."
        losses = result["losses"]
        course = f"from {losses[0]:.4f} to {losses[-1]:.4f}"
        return f"Trained {result['model']} for {len(losses)} steps. The loss went {course}."

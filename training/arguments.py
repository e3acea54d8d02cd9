"""What the commands for pairs and for hidden rates both ask."""

from argparse import ArgumentParser
from typing import Any

from errors import UserError
from inference.models import ReportModel
from inference.registry import model_or_backbone
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet
from training.runs.orders import default_start
from usecases.commands import add_dataset_argument


def add_target_arguments(parser: ArgumentParser, model_help: str) -> None:
    add_dataset_argument(parser)
    parser.add_argument("--reports", metavar="SET", help="the labels of the reports (default: rules)")
    parser.add_argument(
        "--subtypes", nargs="+", metavar="SLUG", help="default: the paper's, as far as they are labeled"
    )
    parser.add_argument("--model", help=model_help)
    parser.add_argument("--seed", type=int, default=0)


def dataset_and_labels(options: dict[str, Any]) -> tuple[Dataset, LabelSet]:
    dataset = Dataset.objects.named(options["dataset"])
    named = LabelSet.objects.named(dataset, options["reports"]) if options["reports"] else None
    return dataset, named or default_labels(dataset)


def default_labels(dataset: Dataset) -> LabelSet:
    if label_set := report_label_set(dataset):
        return label_set
    raise UserError(f"The reports of {dataset} have no labels yet. Make them with `label --dataset {dataset}`.")


def chosen_model(dataset: Dataset, options: dict[str, Any]) -> ReportModel:
    return model_or_backbone(options["model"]) if options["model"] else default_start(dataset)

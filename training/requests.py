"""What the requests for pairs, hidden rates and training have in common."""

from collections.abc import Sequence

from errors import UserError
from inference.models import ReportModel
from inference.registry import bare_model
from studies.access import datasets_for
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet
from studies.requests import REPORT_LABELS, OnDataset
from training.methods import TrainingMethod
from training.pairs.models import PairSet
from training.pairs.targets import check_report_labels
from training.runs.models import Run
from usecases.requests import JobRequest, Rows, option


def pair_set_numbered(dataset: Dataset, number: str) -> PairSet:
    if pair_set := dataset.pair_sets.filter(pk=number if number.isdecimal() else 0, complete=True).first():
        return pair_set
    known = ", ".join(str(pk) for pk in dataset.pair_sets.filter(complete=True).values_list("pk", flat=True)[:20])
    raise UserError(
        f"{dataset} has no finished pair set {number}. " + (f"Choose from {known}." if known else "Make one.")
    )


PAIR_SETS = Rows(
    lambda user: PairSet.objects.filter(dataset__in=datasets_for(user), complete=True), pair_set_numbered, "pk"
)
EDITORS = {"rules": "Rules", "llm": "The LLM endpoint, in two stages"}


class OnSubtypes(OnDataset, JobRequest):
    label_set: LabelSet = option(
        default=None, label="Labels of the reports", flag="--reports", rows=REPORT_LABELS, empty="The default"
    )
    subtypes: Sequence[str] = option(
        "Such as cardiomegaly/mild, pleural_effusion/small/left or atelectasis. By default the paper's seven.",
        default=(),
    )
    seed: int = option(default=0, least=0, most=2**32 - 1)

    def report_labels(self) -> LabelSet:
        if not (label_set := self.label_set or report_label_set(self.dataset)):
            raise UserError(f"The reports of {self.dataset} have no labels yet. Label them first.")
        check_report_labels(self.dataset, label_set)
        return label_set


def default_start(dataset: Dataset) -> ReportModel:
    latest = Run.objects.filter(dataset=dataset, method=TrainingMethod.SFT, outscored=False).exclude(model=None).first()
    return latest.model if latest and latest.model else bare_model()

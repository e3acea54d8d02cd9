"""Deleting a dataset, a label set, a model or a detector, unless readings, models or signed reports depend on it."""

from dataclasses import dataclass
from itertools import chain

from django.db import transaction
from django.db.models import Model, Q, QuerySet

from accounts.log import Action, record
from accounts.models import User
from annotation.models import Assignment, Campaign, Case, ReaderStudy, Reading
from errors import UserError
from evaluation.reports.models import Evaluation
from inference.detectors.models import Detection, Detector
from inference.models import Draft, ReportModel, active_model
from jobs import lifecycle
from jobs.models import ACTIVE, Job
from reporting.models import Review, SignedReport
from studies.access import datasets_for
from studies.models import Dataset, Image, Import, LabelSet, Report, Study
from training.detectors.requests import jobs_reading
from training.models import HiddenRate, PairSet, Run
from workflows.deletion import originals, stored_files
from workflows.deletion.dependents import Dependents
from workflows.experiment.models import Experiment

Deletable = Dataset | LabelSet | ReportModel | Detector

COUNTED: dict[type[Model], str] = {
    Study: "Studies",
    Image: "Images",
    Report: "Reports",
    LabelSet: "Label sets",
    Reading: "Readings",
    SignedReport: "Signed reports",
    Review: "Studies on the worklist",
    Draft: "Drafts",
    Detection: "Studies' scores by detectors",
    Campaign: "Reader studies, audits and ratings",
    HiddenRate: "Hidden rates",
    PairSet: "Pair sets",
    Run: "Runs",
    Evaluation: "Evaluations",
    Experiment: "Experiments",
}
"""What a person would miss. The other tables only serve these."""


@dataclass(frozen=True)
class Deletion:
    target: Deletable
    going: Dependents
    obstacles: list[str]

    @property
    def title(self) -> str:
        return f"the {self.target._meta.verbose_name} {self.target}"

    @property
    def counts(self) -> dict[str, int]:
        return {name: count for name, count in counts_of(self.going).items() if name != COUNTED.get(type(self.target))}

    def require_free(self) -> None:
        if self.obstacles:
            raise UserError(f"{self.title[0].upper()}{self.title[1:]} is kept. {' '.join(self.obstacles)}")


def counts_of(going: Dependents) -> dict[str, int]:
    return {name: going.count(model) for model, name in COUNTED.items() if going.count(model)}


def foresee_deletion(target: Deletable, user: User | None = None) -> Deletion:
    going = Dependents(type(target).objects.filter(pk=target.pk))
    if isinstance(target, Dataset):
        going.add(Job.objects.filter(dataset_name=target.name))  # A later dataset of that name would inherit them.
    elif isinstance(target, ReportModel):
        going.add(Evaluation.objects.filter(candidates__model=target), Run.objects.filter(model=target))
    if user and _reaches_beyond(going, user):
        return Deletion(target, going, ["It is used in a dataset that you were not given. Ask an administrator."])
    return Deletion(target, going, _obstacles(target, going))


def delete(target: Deletable, user: User | None) -> Deletion:
    """Folders go before the transaction ends, or a killed process would leave some that no row leads to.

    A dataset's images, which other datasets may share, are left to its job.
    """
    with stored_files.no_other_removal(), transaction.atomic():
        deletion = foresee_deletion(target, user)
        deletion.require_free()
        folders, going = stored_files.folders_of(deletion.going), deletion.going
        sources = originals.of_jobs(chain(*going.parts(Job))) | originals.of_imports(chain(*going.parts(Import)))
        dataset = next(iter(_datasets_of(target)), None)
        lifecycle.orphan(_jobs_that_made(target))
        going.delete()
        record(user, Action.CHANGED, f"Deleted {deletion.title}", dataset=dataset)
        stored_files.remove([*folders, *(sources & originals.abandoned())])
    return deletion


def _reaches_beyond(going: Dependents, user: User) -> bool:
    reached = going.values(Draft, "study__dataset") | going.values(Detection, "study__dataset")
    reached.update(*(going.values(model, "dataset") for model in (Evaluation, PairSet, Run, ReportModel)))
    return not reached <= set(datasets_for(user).values_list("pk", flat=True))


def _obstacles(target: Deletable, going: Dependents) -> list[str]:
    answered = (part.exclude(answers={}, reading=None) for part in going.parts(Assignment))
    campaigns = {name for part in answered for name in part.values_list("case__campaign__name", flat=True)}
    if not isinstance(target, Dataset):
        campaigns |= going.values(Case, "campaign__name")
    if isinstance(target, LabelSet):
        campaigns |= set(ReaderStudy.objects.filter(report_labels=target).values_list("name", flat=True))
    reasons = {
        "Signed reports depend on it": going.count(SignedReport),
        "Radiologists' cases and readings depend on it": _named(campaigns),
        "Models depend on it, and would have to be deleted first": _named(_dependent_models(target, going)),
        "Detectors were fitted on it, and would have to be deleted first": _named(_dependent_detectors(target, going)),
        "Jobs that are at work on it must end first": _named({f"job {job.pk}" for job in _busy(target, going)}),
    }
    if isinstance(target, ReportModel):
        drafted = [dataset.name for dataset in Dataset.objects.all() if active_model(dataset) == target]
        reasons["It is the active model of"] = _named(set(drafted))
        reasons["Studies on the worklist hold its drafts"] = going.count(Review) - going.count(SignedReport)
    obstacles = [f"{reason}: {what}." for reason, what in reasons.items() if what]
    if isinstance(target, LabelSet) and not target.can_be_made_again:
        obstacles.append("It holds people's answers, or came with its studies, and cannot be made again.")
    return obstacles


def _dependent_models(target: Deletable, going: Dependents) -> set[str]:
    names = going.values(ReportModel, "name") | going.values(Run, "model__name")
    for link in (ReportModel.fitted_patients.through, ReportModel.rate_references.through):
        names |= going.values(link, "reportmodel__name")
    return names - {target.name} if isinstance(target, ReportModel) else names


def _dependent_detectors(target: Deletable, going: Dependents) -> set[str]:
    return set() if isinstance(target, Detector) else going.values(Detector.datasets.through, "detector__name")


def _datasets_of(target: Deletable) -> list[Dataset]:
    if isinstance(target, Detector):
        return list(target.datasets.all())
    return [target] if isinstance(target, Dataset) else list(filter(None, [target.dataset]))


def _jobs_that_made(target: Deletable) -> QuerySet[Job]:
    if isinstance(target, ReportModel):
        made = Q(kind__in=("train", "guide"), result__model=target.name) | Q(runs__model=target)
        evaluations = list(Evaluation.objects.filter(candidates__model=target).values_list("pk", flat=True))
        return Job.objects.filter(made | Q(kind="evaluate", result__evaluation__in=evaluations))
    if isinstance(target, Detector):
        return Job.objects.filter(kind="train_detector", result__detector_id=target.pk)
    return Job.objects.filter(kind="label_reports", result__label_set=target.pk if isinstance(target, LabelSet) else 0)


def _busy(target: Deletable, going: Dependents) -> QuerySet[Job]:
    """Any job of its dataset may be reading it."""
    datasets = _datasets_of(target)
    using = Q(pk__in=[*going.values(Run, "launch"), *jobs_reading(datasets)])
    if isinstance(target, Detector):
        using |= Q(arguments__detector_id=target.pk) | Q(arguments__method="detector", arguments__model=target.name)
    return Job.objects.filter(using | Q(dataset_name__in=list(map(str, datasets))), state__in=ACTIVE)


def _named(names: set[str]) -> str:
    return ", ".join(sorted(names)[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

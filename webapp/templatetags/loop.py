"""Where a dataset stands in the loop from data to clinic, and its next step.

It asks what was made for the dataset, and never about a study. So size costs nothing, and a blinded reader learns
nothing of their cases.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django import template
from django.urls import reverse

from annotation.campaigns.models import Kind
from inference.models import MadeBy, ReportModel, active_model
from jobs.models import Job
from studies.models import Dataset, Source
from training.methods import TrainingMethod

register = template.Library()


@dataclass(frozen=True)
class NextStep:
    action: str
    url: str
    reason: str


@dataclass(frozen=True)
class LoopStage:
    name: str
    state: str
    url: str = ""
    """Of what it has to show."""
    step: NextStep | None = None
    """None once it is done."""


@register.inclusion_tag("datasets/loop.html")
def loop(dataset: Dataset, totals: Mapping[str, int], jobs: Iterable[Job]) -> dict[str, Any]:
    fair = dataset.label_sets.filter(draft_in_view=False, chosen_sample=False)
    sources = set(fair.order_by().values_list("source", flat=True).distinct())
    model = dataset.models.exclude(adapter="").select_related("parent").first()
    stages = [
        _data(dataset, totals, Source.REPORT in sources),
        _measure(dataset, Source.IMAGE in sources),
        _train(dataset, model),
        _judge(dataset, model),
        _clinic(dataset),
    ]
    awaits_reports = dataset.clinical and totals["frontal"] and not totals["reports"]  # The clinic will write them.
    current = stages[-1] if awaits_reports else next((stage for stage in stages if stage.step), stages[-1])
    step = current.step or NextStep(
        "See what clinicians change",
        reverse("feedback:statistics", args=[dataset.pk]),
        "Their signed reports can train the next model.",
    )
    if job := next((job for job in jobs if job.is_active), None):
        step = NextStep("Follow the job", job.get_absolute_url(), f"“{job.title}” is under way.")
    return {"stages": stages, "current": current, "step": step}


def _data(dataset: Dataset, totals: Mapping[str, int], is_labelled: bool) -> LoopStage:
    if not totals["frontal"]:
        step = NextStep("Import studies", _form("import-studies", dataset), "Readers and models need frontal images.")
        return LoopStage("Data", "No frontal images", step=step)
    if not totals["reports"]:
        step = NextStep("Attach reports", _form("attach-table", dataset), "A model learns from reports.")
        return LoopStage("Data", "No reports", step=step)
    if not is_labelled:
        step = NextStep("Label the reports", _form("label", dataset), "Labels say which findings a report states.")
        return LoopStage("Data", "Reports not labelled", step=step)
    return LoopStage("Data", "Reports labelled", reverse("labels:list", args=[dataset.pk]))


def _measure(dataset: Dataset, has_reference: bool) -> LoopStage:
    if has_reference:
        return LoopStage("Measure", "Omission rates", reverse("references:omissions", args=[dataset.pk]))
    on_images = dataset.campaigns.filter(kind=Kind.READER_STUDY, closed=None, readerstudy__judged="image")
    if study := on_images.first():
        step = NextStep("Follow the reader study", study.get_absolute_url(), "Omission rates come with its readings.")
        return LoopStage("Measure", "Being read", step.url, step)
    reason = "Radiologists read a sample of the images, which shows what the reports omit."
    return LoopStage(
        "Measure", "No readings", step=NextStep("Ask radiologists", _form("reader-study", dataset), reason)
    )


def _train(dataset: Dataset, model: ReportModel | None) -> LoopStage:
    if model is None:
        reason = "It trains by SFT, corrects for omissions by PU-DPO, and compares the models."
        return LoopStage("Train", "No model", step=NextStep("Run the pipeline", _form("pipeline", dataset), reason))
    step = None
    if model.method == MadeBy.SFT:
        url = _form("train", dataset, method=TrainingMethod.PU_DPO)
        step = NextStep("Train by PU-DPO", url, "The newest model has learned the reports' omissions too.")
    return LoopStage("Train", model.name, model.get_absolute_url(), step)


def _judge(dataset: Dataset, model: ReportModel | None) -> LoopStage:
    finished = dataset.evaluations.exclude(finished=None)
    if evaluation := (finished.filter(candidates__model=model) if model else finished).first():
        return LoopStage("Judge", "Evaluated", evaluation.get_absolute_url())
    lineup = {"baseline": model.parent.name, "models": model.name} if model and model.parent else {}
    reason = "Its drafts are compared with those of the model that it started from."
    step = NextStep("Evaluate the model", _form("evaluate", dataset, **lineup), reason)
    return LoopStage("Judge", "Newest model not evaluated" if model else "No evaluation", step=step)


def _clinic(dataset: Dataset) -> LoopStage:
    url = reverse("drafting:overview", args=[dataset.pk])
    if model := active_model(dataset):
        return LoopStage("Clinic", f"{model} drafts", url)
    step = NextStep("Choose the active model", url, "It drafts each new study for a clinician to sign.")
    return LoopStage("Clinic", "No active model", step=step)


def _form(slug: str, dataset: Dataset, **fields: str) -> str:
    return reverse("admin:launch", args=[slug], query={"dataset": dataset.name, **fields})

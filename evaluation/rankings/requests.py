"""Scoring a dataset with a model. The scores become a model label set, which rankings read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from django.urls import reverse

from accounts.models import User
from errors import UserError
from evaluation.rankings import scoring
from evaluation.reports.leakage import examine_for_leakage, leaked_patients
from inference.classifiers.class_mapping import parse_mapping
from inference.detectors.models import Detector
from inference.detectors.stored import detectors_for
from inference.models import ReportModel
from inference.registry import bare_model, model_or_backbone, models_for
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.datasets.models import StudyQuerySet
from studies.findings import TARGET_FINDINGS
from studies.findings.store import finding_choices, site_vocabulary
from studies.labels.defaults import report_label_set
from studies.labels.requests import current_labels
from studies.labels.store import save_label_set
from studies.models import Dataset, LabelSet, Source, StudyLabels
from studies.requests import LABEL_SETS, SPLITS, OnDataset
from usecases.forms import launch_page
from usecases.requests import JobRequest, option

METHODS = {
    "probe": "Linear probe on a frozen encoder",
    "classifier": "Image classifier",
    "zero-shot": "Zero-shot, like CLIP",
    "preference": "Report model, by its preference",
    "detector": "Detector trained here",
}
PROMPTS = ("a chest x-ray showing {}", "a chest x-ray showing no {}")


@launch_page("score-model", "Evaluation", 50, "Score a model for rankings", main=("dataset", "model", "method"))
class ScoringRequest(OnDataset, JobRequest):
    """Run a detector, a classifier, a zero-shot model, a linear probe or a report model over a dataset's images."""

    kind, queue = "score_model", Queue.GPU

    model: str = option(
        "A hub name such as facebook/dinov2-small, a folder on the worker, or a model's or detector's name.",
        flag="MODEL",
    )
    method: str = option(choices=METHODS)
    name: str = option("Of the scores' label set.", default="", empty="The model and the method")
    findings: Sequence[str] = option(
        "A classifier or a detector scores every finding that it knows.",
        default=TARGET_FINDINGS,
        choices=finding_choices,
    )
    split: str = option(default="", choices=SPLITS, empty="Test for a trained report model, else all")
    only: LabelSet | None = option(default=None, label="Only the studies of the label set", rows=LABEL_SETS)
    labels: LabelSet | None = option(
        default=None, label="Fit the probe to", rows=LABEL_SETS, empty="The labels of the reports"
    )
    classes: Sequence[str] = option(
        "A classifier's, each as CLASS=FINDING. Those named after a finding need none.", default=(), separator="\n"
    )
    prompts: Sequence[str] = option(
        "Zero-shot texts: one with the finding, and one without. {} stands for its name.",
        default=PROMPTS,
        separator="\n",
        for_flag={"nargs": 2, "metavar": ("WITH", "WITHOUT")},
    )

    def studies(self) -> StudyQuerySet:
        studies = self.dataset.studies.in_split(self.split).with_frontal()
        return studies.filter(labels__label_set=self.only) if self.only else studies

    def validate(self, user: User | None) -> Self:
        dataset, model, method = self.dataset, self.model, self.method
        findings, report_model = site_vocabulary().checked(self.findings), None
        if method == "detector":
            (detectors_for(user) if user else Detector.objects).named(model)
        elif ReportModel.objects.filter(name=model).exists() or (method == "preference" and "/" not in model):
            report_model = (models_for(user) if user else ReportModel.objects).named(model)
        elif method == "preference":
            bare_model(model)  # Refuses one that must be converted first.
        is_trained = method == "preference" and report_model and report_model.adapter
        chosen = replace(self, findings=findings, split=self.split or ("test" if is_trained else "all"))
        if not chosen.studies().exists():
            among = f"the split “{chosen.split}”" + (f" that {self.only} covers" if self.only else "")
            raise UserError(f"{dataset} has no frontal image in {among}. Import some, or import the model's scores.")
        if report_model and is_trained:
            _refuse_leakage(report_model, dataset, chosen.studies())
        if len(self.prompts) != 2 or not all("{}" in prompt for prompt in self.prompts):
            raise UserError("Give two prompts. If a prompt does not name the finding, write {} where its name belongs.")
        parse_mapping(self.classes, site_vocabulary())
        name = self.name.strip() or (model if method == "detector" else f"{Path(model).name} {method}")
        _require_free_name(dataset, name, method)
        if method != "detector" and not report_model and Path(model).is_dir():
            model = str(Path(model).resolve())
        labels = _probe_labels(dataset, self.labels, findings) if method == "probe" else None
        return replace(chosen, model=model, name=name, labels=labels)

    def title(self) -> str:
        return f"Score {self.dataset} with {self.name}"

    def run(self, job: RunningJob) -> Result:
        dataset, model, method = self.dataset, self.model, self.method
        subjects = scoring.Subjects(job, self.studies())
        labeler = f"{method}: {Path(model).name if Path(model).is_absolute() else model}"
        job.progress("Loading the model")
        if method == "classifier":
            family, scores = (
                "supervised",
                scoring.by_classifier(subjects, model, parse_mapping(self.classes, site_vocabulary())),
            )
        elif method == "zero-shot":
            family, scores = "zero-shot", scoring.by_zero_shot(subjects, model, self.findings, self.prompts)
        elif method == "detector":
            family, scores = "supervised", scoring.by_detector(subjects, Detector.objects.named(model))
        elif method == "probe":
            labels = current_labels(job, self.labels.pk if self.labels else 0)
            labeler += f", fitted to {labels} out of fold"
            family, scores = "supervised", scoring.by_probe(subjects, model, self.findings, labels)
        else:
            report_model = model_or_backbone(model)
            examine_for_leakage(job, [report_model], dataset)
            _refuse_leakage(report_model, dataset, subjects.studies)
            family = "fine-tuned" if report_model.adapter else "zero-shot"
            scores = scoring.by_preference(subjects, report_model, self.findings)
        if not np.isfinite(list(scores.values())).all():
            raise UserError(f"{model} gave scores that are not numbers. Its weights may be damaged: fetch them again.")
        rows = (
            StudyLabels(
                study_id=image.study_id,
                source_digest=image.digest,
                scores={finding: float(own[index]) for finding, own in scores.items()},
            )
            for index, image in enumerate(subjects.images)
        )
        save_label_set(
            dataset,
            self.name,
            Source.MODEL,
            rows,
            kind=method,
            findings=list(scores),
            labeler=labeler[:255],
            family=family,
        )
        return {
            "label_set": self.name,
            "studies": len(subjects.images),
            "findings": list(scores),
            "summary": f"The label set {self.name} has scores for {len(subjects.images):,} studies.",
            "url": reverse("rankings:rankings", args=[dataset.pk]),
        }


def _refuse_leakage(model: ReportModel, dataset: Dataset, studies: StudyQuerySet) -> None:
    if patients := leaked_patients(model, dataset, studies):
        raise UserError(f"{model} was fitted on {patients:,} of these patients. Choose another split.")


def _probe_labels(dataset: Dataset, labels: LabelSet | None, findings: Sequence[str]) -> LabelSet:
    if not (labels := labels or report_label_set(dataset)):
        raise UserError(f"A probe is fitted to labels, and the reports of {dataset} have none. Name a label set.")
    if uncovered := [finding for finding in findings if finding not in labels.findings]:
        raise UserError(f"{labels} has no opinion on {uncovered[0]}. Choose other labels or findings.")
    return labels


def _require_free_name(dataset: Dataset, name: str, method: str) -> None:
    """Scoring again replaces earlier scores, and nothing else."""
    if len(name) > 255:
        raise UserError("The label set's name is too long. Give one of at most 255 characters.")
    if dataset.label_sets.filter(name=name).exclude(kind=method).exists():
        raise UserError(f"{dataset} already has a label set {name!r}. Choose another name.")

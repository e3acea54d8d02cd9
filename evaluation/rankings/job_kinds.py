"""Scoring a dataset with a model. The scores become a model label set, which rankings read."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from django.urls import reverse

from errors import UserError
from evaluation.rankings import scoring
from evaluation.reports.leakage import examine_for_leakage, leaked_patients
from inference.classifiers.class_mapping import parse_mapping
from inference.detectors.models import Detector
from inference.models import ReportModel
from inference.registry import model_or_backbone
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.datasets.models import StudyQuerySet
from studies.findings import TARGET_FINDINGS
from studies.findings.store import site_vocabulary
from studies.labels.defaults import report_label_set
from studies.labels.job_kinds import current_labels
from studies.labels.store import save_label_set
from studies.models import Dataset, LabelSet, Source, StudyLabels

METHODS = {
    "probe": "Linear probe on a frozen encoder",
    "classifier": "Image classifier",
    "zero-shot": "Zero-shot, like CLIP",
    "preference": "Report model, by its preference",
    "detector": "Detector trained here",
}
PROMPTS = ("a chest x-ray showing {}", "a chest x-ray showing no {}")


def plan_scoring(
    dataset: Dataset,
    model: str,
    method: str,
    *,
    name: str = "",
    findings: Sequence[str] = TARGET_FINDINGS,
    split: str = "",
    only: LabelSet | None = None,
    labels: LabelSet | None = None,
    classes: Iterable[str] = (),
    prompts: Sequence[str] = PROMPTS,
) -> Plan:
    """Without a split, a trained report model scores the test studies and any other model all."""
    findings = site_vocabulary().checked(findings)
    report_model = model_or_backbone(model) if method == "preference" else None
    split = split or ("test" if report_model and report_model.adapter else "all")
    only_id = only.pk if only else None
    studies = _studies(dataset, split, only_id)
    if not studies.exists():
        among = f"the split “{split}”" + (f" that {only} covers" if only else "")
        raise UserError(f"{dataset} has no frontal image in {among}. Import some, or import the model's scores.")
    if report_model:
        _refuse_leakage(report_model, dataset, studies)
    if method == "probe":
        labels = _probe_labels(dataset, labels, findings)
    if not all("{}" in prompt for prompt in prompts):
        raise UserError("A prompt does not name the finding. Write {} where its name belongs.")
    default_name = Detector.objects.named(model).name if method == "detector" else f"{Path(model).name} {method}"
    name = _free_name(dataset, name.strip() or default_name, method)
    if method != "detector" and Path(model).is_dir():
        model = str(Path(model).resolve())
    return score_model.plan(
        f"Score {dataset} with {name}",
        dataset_id=dataset.pk,
        model=report_model.name if report_model else model,
        method=method,
        name=name,
        findings=findings,
        split=split,
        only_id=only_id,
        labels_id=labels.pk if labels else None,
        mapping=parse_mapping(classes, site_vocabulary()),
        prompts=list(prompts),
    )


@job_kind("score_model", Queue.GPU)
def score_model(
    job: RunningJob,
    dataset_id: int,
    model: str,
    method: str,
    name: str,
    findings: list[str],
    split: str,
    only_id: int | None,
    labels_id: int | None,
    mapping: dict[str, str],
    prompts: list[str],
) -> Result:
    dataset = Dataset.objects.get(pk=dataset_id)
    subjects = scoring.Subjects(job, _studies(dataset, split, only_id))
    labeler = f"{method}: {Path(model).name if Path(model).is_absolute() else model}"
    job.progress("Loading the model")
    if method == "classifier":
        family, scores = "supervised", scoring.by_classifier(subjects, model, mapping)
    elif method == "zero-shot":
        family, scores = "zero-shot", scoring.by_zero_shot(subjects, model, findings, prompts)
    elif method == "detector":
        family, scores = "supervised", scoring.by_detector(subjects, Detector.objects.named(model))
    elif method == "probe":
        labels = current_labels(job, labels_id or 0)
        labeler += f", fitted to {labels} out of fold"
        family, scores = "supervised", scoring.by_probe(subjects, model, findings, labels)
    else:
        report_model = ReportModel.objects.named(model)
        examine_for_leakage(job, [report_model], dataset)
        _refuse_leakage(report_model, dataset, subjects.studies)
        family = "fine-tuned" if report_model.adapter else "zero-shot"
        scores = scoring.by_preference(subjects, report_model, findings)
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
    save_label_set(dataset, name, Source.MODEL, rows, findings=list(scores), labeler=labeler[:255], family=family)
    return {
        "label_set": name,
        "studies": len(subjects.images),
        "findings": list(scores),
        "summary": f"The label set {name} has scores for {len(subjects.images):,} studies.",
        "url": reverse("rankings:rankings", args=[dataset.pk]),
    }


def _refuse_leakage(model: ReportModel, dataset: Dataset, studies: StudyQuerySet) -> None:
    if patients := leaked_patients(model, dataset, studies):
        raise UserError(f"{model} was fitted on {patients:,} of these patients. Choose another split.")


def _studies(dataset: Dataset, split: str, only_id: int | None) -> StudyQuerySet:
    studies = dataset.studies.in_split(split).with_frontal()
    return studies.filter(labels__label_set=only_id) if only_id else studies


def _probe_labels(dataset: Dataset, labels: LabelSet | None, findings: Sequence[str]) -> LabelSet:
    if not (labels := labels or report_label_set(dataset)):
        raise UserError(f"A probe is fitted to labels, and the reports of {dataset} have none. Name a label set.")
    if uncovered := [finding for finding in findings if finding not in labels.findings]:
        raise UserError(f"{labels} has no opinion on {uncovered[0]}. Choose other labels or findings.")
    return labels


def _free_name(dataset: Dataset, name: str, method: str) -> str:
    """Scoring again replaces earlier scores, and nothing else."""
    if len(name) > 255:
        raise UserError("The label set's name is too long. Give one of at most 255 characters.")
    if dataset.label_sets.filter(name=name).exclude(source=Source.MODEL, labeler__startswith=f"{method}: ").exists():
        raise UserError(f"{dataset} already has a label set {name!r}. Choose another name.")
    return name

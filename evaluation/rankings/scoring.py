"""Five ways to score studies with a model. Each gives, by finding, one score for each of `Subjects.images`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from errors import UserError
from inference.classifiers.class_mapping import classes_by_finding
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector
from inference.drafts import draft_studies
from inference.models import ReportModel
from inference.registry import load_here
from jobs.running import RunningJob
from storage.shared_cache import shared_cache
from studies.datasets.models import StudyQuerySet
from studies.findings import Label
from studies.findings.store import site_vocabulary
from studies.images.screening import readable_studies
from studies.models import Image, LabelSet

Scores = dict[str, np.ndarray]
IMAGES_PER_BATCH = 16


@dataclass
class Subjects:
    job: RunningJob
    studies: StudyQuerySet

    @cached_property
    def images(self) -> list[Image]:
        readable = set(readable_studies(self.job, list(self.studies.values_list("pk", flat=True))))
        frontal = Image.objects.filter(pk__in=self.studies.values("frontal_image")).order_by("study")
        return [image for image in frontal.only("study", "location", "digest") if image.study_id in readable]

    def embedded_by(self, network: Any) -> np.ndarray:
        parts = []
        for done in range(0, len(self.images), IMAGES_PER_BATCH):
            self.job.progress("Reading the images", done, len(self.images))
            parts.append(network.embed(self.images[done : done + IMAGES_PER_BATCH]))
        return np.concatenate(parts)

    def in_order(self, by_study: Mapping[int, Any]) -> list[Any]:
        return [by_study.get(image.study_id) for image in self.images]


def by_classifier(subjects: Subjects, name: str, mapping: Mapping[str, str]) -> Scores:
    from inference.classifiers.networks import Classifier

    classifier = Classifier(name, shared_cache())
    classes = classes_by_finding(classifier.classes, mapping, site_vocabulary())
    for finding, indices in classes.items():
        subjects.job.log(f"{finding} is scored by: {', '.join(classifier.classes[index] for index in indices)}")
    logits = subjects.embedded_by(classifier)
    return {finding: classifier.scores(logits, indices) for finding, indices in classes.items()}


def by_zero_shot(subjects: Subjects, name: str, findings: Sequence[str], prompts: Sequence[str]) -> Scores:
    from inference.classifiers.networks import ZeroShot

    network = ZeroShot(name, shared_cache())
    embeddings, vocabulary = subjects.embedded_by(network), site_vocabulary()
    return {
        finding: network.scores(embeddings, *(text.replace("{}", vocabulary.noun(finding)) for text in prompts))
        for finding in findings
    }


def by_probe(subjects: Subjects, name: str, findings: Sequence[str], labels: LabelSet) -> Scores:
    """`name` may also be a report model, whose frozen vision encoder is used. Uncertain counts as present."""
    from inference.classifiers.networks import PooledEncoder
    from inference.classifiers.probes import FOLDS, can_fit, out_of_fold_scores

    said = subjects.in_order(dict(labels.rows.filter(outdated=False).values_list("study", "labels")))
    patients = np.array(subjects.in_order(dict(subjects.studies.values_list("pk", "patient"))))
    labelled = np.array([own is not None for own in said])
    positives = {
        finding: np.array([(own or {}).get(finding, Label.ABSENT) != Label.ABSENT for own in said])
        for finding in findings
    }
    scarce = [finding for finding in findings if not can_fit(positives[finding][labelled], patients[labelled])]
    if scarce:
        problem = f"{labels} has fewer than {FOLDS} patients with, or without, {', '.join(scarce)}"
        if len(scarce) == len(findings):
            raise UserError(f"No probe can be fitted: {problem}. Choose other labels, findings or studies.")
        subjects.job.note(f"Not every finding has a probe: {problem}.")
    report_model = ReportModel.objects.filter(name=name).first()
    embeddings = subjects.embedded_by(load_here(report_model) if report_model else PooledEncoder(name, shared_cache()))
    fitted = [finding for finding in findings if finding not in scarce]
    return {
        finding: out_of_fold_scores(embeddings, positives[finding], labelled, patients)
        for finding in subjects.job.track("Fitting probes", fitted, len(fitted))
    }


def by_detector(subjects: Subjects, detector: Detector) -> Scores:
    """Its calibrated probabilities. A finding without skill has no calibration, and gets σ(score)."""
    from scipy.special import expit

    detect_studies(subjects.job, detector, subjects.studies)
    stored = detector.detections.current().filter(study__in=subjects.studies.values("pk"))
    scores = subjects.in_order(dict(stored.values_list("study", "scores")))
    probabilities = {}
    for each in detector.calibrations.all():
        slope, intercept = (each.slope, each.intercept) if each.skilled else (1, 0)
        probabilities[each.finding] = expit(slope * np.array([own[each.finding] for own in scores]) + intercept)
    if seen := stored.filter(out_of_fold=True).count():
        subjects.job.note(
            f"{detector} learned from the patients of {seen:,} of these studies. Their scores are out of fold."
        )
    return probabilities


def by_preference(subjects: Subjects, model: ReportModel, findings: Sequence[str]) -> Scores:
    """σ(preference). The preferences themselves are kept, and shared with evaluations."""
    from scipy.special import expit

    draft_studies(subjects.job, model, subjects.studies, findings, drafts=False)
    stored = model.preferences.current().filter(study__in=subjects.studies.values("pk")).values_list("study", "scores")
    preferences = subjects.in_order(dict(stored))
    return {finding: expit([own[finding] for own in preferences]) for finding in findings}

"""What a detector learns from: the train splits' frontal images, with what their reports say."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from errors import UserError
from inference.detectors.heads import FOLDS
from jobs.running import RunningJob
from storage.disk_cache import cache_key
from studies.findings import STATING, TARGET_FINDINGS, Label, Subtype, Vocabulary, targets_first
from studies.images.screening import readable_studies
from studies.importing.stored_images import examine_older_images
from studies.models import Dataset, Image, LabelSet, Patient, Study, StudyLabels
from studies.patients.overlap import same_patients
from studies.splits import Split
from training.detectors.targets import Said, Targets, is_stated
from training.pairs.documented import Documented
from training.pairs.targets import learnable_studies
from training.readings import Readings

FEWEST_POSITIVES = 20
"""Patients whose report states a finding, and patients whose report does not."""


@dataclass(frozen=True)
class Examples:
    images: list[Image]
    findings: list[str]
    qualifiers: list[list[list[str]]]
    """For each finding, its sides and its grades."""
    targets: Targets
    fold_of: dict[int, int]
    """By patient. One who is in two datasets has one fold."""
    scarce: list[str]
    """Findings that reports state, but too seldom."""

    @property
    def digest(self) -> str:
        arrays = hashlib.sha256(b"".join(each.tobytes() for each in vars(self.targets).values())).hexdigest()
        return cache_key([image.digest for image in self.images], self.findings, self.qualifiers, arrays)


def gather_examples(
    job: RunningJob, label_sets: Sequence[LabelSet], vocabulary: Vocabulary, seed: int, readings: Readings | None = None
) -> Examples:
    datasets, readings = [label_set.dataset for label_set in label_sets], readings or {}
    examine_older_images(job, Image.objects.filter(study__dataset__in=datasets))
    rows = [(label_set, row) for label_set in label_sets for row in _train_rows(label_set)]
    fold_of, leaking = _folds(datasets, {row.study.patient_id for _, row in rows}, seed)
    if leaking:
        job.note(
            f"Patients of the train splits who are also in a validation or test split are left out: {len(leaking):,}."
        )
    readable = set(readable_studies(job, [row.study_id for _, row in rows if row.study.patient_id not in leaking]))
    if not (rows := [(label_set, row) for label_set, row in rows if row.study_id in readable]):
        raise UserError("No study of the train splits has both a frontal image and labels of its report. Import some.")

    patients = np.array([row.study.patient_id for _, row in rows])
    said = {
        finding: np.array(
            [said_of(each, row.labels, finding, readings.get(row.study_id)) for each, row in rows], np.int8
        )
        for finding in targets_first(vocabulary.statable)
    }
    if not (findings := [finding for finding in said if _has_enough(said[finding], patients)]):
        raise UserError(
            f"No finding is stated for {FEWEST_POSITIVES} patients of the train splits and unstated for as many. "
            "Add a dataset, or import more studies."
        )
    qualifiers = [[list(vocabulary[finding].sides), list(vocabulary[finding].grades)] for finding in findings]
    sources = [f"{label_set.dataset_id} {row.study.view == 'AP'}" for label_set, row in rows]
    targets = Targets(
        said=np.column_stack([said[finding] for finding in findings]),
        qualifiers=np.array(
            [_qualifiers(_subtypes(row, readings), findings, qualifiers) for _, row in rows], dtype=np.int8
        ),
        folds=np.array([fold_of[patient] for patient in patients.tolist()]),
        sources=np.unique(sources, return_inverse=True)[1],
    )
    return Examples(
        [row.study.frontal_image for _, row in rows if row.study.frontal_image],
        findings,
        qualifiers,
        targets,
        {patient: fold_of[patient] for patient in patients.tolist()},
        [finding for finding in said if finding not in findings and is_stated(said[finding]).any()],
    )


def can_learn_from(label_set: LabelSet) -> bool:
    """Whether any target finding has enough positives, by the labels alone."""
    rows = _train_rows(label_set)
    patients = np.array([row.study.patient_id for row in rows])
    said = (np.array([said_of(label_set, row.labels, finding) for row in rows]) for finding in TARGET_FINDINGS)
    return any(_has_enough(each, patients) for each in said)


def _train_rows(label_set: LabelSet) -> list[StudyLabels]:
    """With their studies and images. They are matched here: right after an import, Postgres compares every pair."""
    studies = learnable_studies(label_set.dataset).select_related("frontal_image").in_bulk()
    rows = [
        row for row in label_set.rows.filter(outdated=False).order_by("study").iterator() if row.study_id in studies
    ]
    for row in rows:
        row.study = studies[row.study_id]
    return rows


def _folds(datasets: Sequence[Dataset], patients: Collection[int], seed: int) -> tuple[dict[int, int], set[int]]:
    """Each patient's fold, and those of the patients who are also in a validation or test split.

    A fold goes by the patient's key, so that it is the same on every machine. Those who are one person share one.
    """
    everyone = Patient.objects.filter(dataset__in=datasets)
    splits = set(Study.objects.filter(dataset__in=datasets).values_list("patient", "split"))
    training = {patient for patient, split in splits if split == Split.TRAIN}
    held_out = {patient for patient, split in splits if split != Split.TRAIN}
    keys, people, leaking = dict(everyone.values_list("pk", "key")), DisjointSet(training), set()
    for dataset in datasets:
        for own, other in same_patients(dataset, dataset.studies.in_split(Split.TRAIN), everyone):
            if own in patients and other in training:
                people.merge(own, other)
            if own in patients and other in held_out:
                leaking.add(own)
    folds = {
        patient: int(cache_key(seed, min(keys[each] for each in person)), 16) % FOLDS
        for person in people.subsets()
        for patient in person
    }
    return folds, leaking


def said_of(label_set: LabelSet, labels: dict[str, str], finding: str, reading: Documented | None = None) -> Said:
    if reading and finding in reading.labels:
        return Said.READ_PRESENT if reading.labels[finding] == Label.PRESENT else Said.READ_ABSENT
    if finding not in label_set.findings:
        return Said.NOT_ASKED
    label = labels.get(finding)
    return Said.STATED if label in STATING else Said.DENIED if label == Label.ABSENT else Said.UNMENTIONED


def _has_enough(said: np.ndarray, patients: np.ndarray) -> bool:
    groups = (is_stated(said), ~is_stated(said) & (said != Said.NOT_ASKED))
    return all(len(np.unique(patients[group])) >= FEWEST_POSITIVES for group in groups)


def _subtypes(row: StudyLabels, readings: Readings) -> list[str]:
    """The report's stand where the reading names the finding alone."""
    if (reading := readings.get(row.study_id)) is None:
        return list(row.subtypes)
    seen = [each for each in reading.subtypes if not each.is_bare]
    overruled = {each.finding for each in seen} | {each for each in reading.labels if not reading.of(each)}
    return [*map(str, seen), *(slug for slug in row.subtypes if Subtype.parse(slug).finding not in overruled)]


def _qualifiers(slugs: list[str], findings: list[str], qualifiers: list[list[list[str]]]) -> list[list[int]]:
    stated = [stated_subtype(slugs, finding) for finding in findings]
    return [
        [
            values.index(value) if value in values else -1
            for values, value in zip(own, (one.side, one.grade), strict=True)
        ]
        for own, one in zip(qualifiers, stated, strict=True)
    ]


def stated_subtype(slugs: Sequence[str], finding: str) -> Subtype:
    """All that a report says of a finding as one subtype: left and right make bilateral, and the worst grade counts."""
    own = [subtype for subtype in map(Subtype.parse, slugs) if subtype.finding == finding]
    sides = {subtype.side for subtype in own} - {""}
    grade = max(own, key=lambda subtype: subtype.level).grade if own else ""
    return Subtype(finding, grade, "bilateral" if len(sides) > 1 else "".join(sides))

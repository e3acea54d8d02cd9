"""Several label sets, read side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from errors import UserError
from evaluation.votes import NO_OPINION, UNMENTIONED, VOTE_OF, Mask, Votes
from studies.findings import Subtype, Vocabulary, targets_first
from studies.findings.store import site_vocabulary
from studies.labels.counts import sizes_of
from studies.models import LabelSet, Source, Study, StudyLabels


@dataclass(frozen=True)
class Opinions:
    """Arrays have one entry for each study that any of the label sets has an opinion on."""

    label_sets: Sequence[LabelSet]
    study_ids: NDArray[np.int64]
    patients: NDArray[np.int64]
    strata: NDArray[np.str_]
    weights: NDArray[np.float64]
    covered: Mask
    """Label sets by studies, as are the arrays in `votes` and `grades`, which are keyed by finding."""
    votes: dict[str, Votes]
    grades: dict[str, Votes]
    """From 1 for the lowest grade to 3; 0 where none is given."""
    vocabulary: Vocabulary
    unread: tuple[int, int] = (0, 0)
    """A label set's place, and how many studies that it alone covers were left out of the arrays."""

    @property
    def findings(self) -> list[str]:
        return list(self.votes)

    def grade_names(self, finding: str) -> tuple[str, ...]:
        """By their numbers in `grades`."""
        return ("", *self.vocabulary[finding].grades)

    @cached_property
    def shared(self) -> Mask:
        return np.asarray(self.covered.all(axis=0))

    @property
    def is_stratified(self) -> bool:
        return len(np.unique(self.weights[self.shared])) > 1

    def lacking(self) -> list[tuple[LabelSet, int]]:
        """The label sets that miss some of the others' studies, with how many."""
        sampled = self.strata != ""  # What a sample did not draw is not missing.
        counts = (~self.covered[:, sampled if sampled.any() else slice(None)]).sum(axis=1).tolist()
        if not sampled.any():
            counts = [count + self.unread[1] * (place != self.unread[0]) for place, count in enumerate(counts)]
        return [(label_set, count) for label_set, count in zip(self.label_sets, counts, strict=True) if count]


def shared_findings(label_sets: Sequence[LabelSet]) -> list[str]:
    """Those that all have an opinion on, the paper's three first."""
    known = targets_first(site_vocabulary().slugs)
    if findings := [finding for finding in known if all(finding in one.findings for one in label_sets)]:
        return findings
    raise UserError(f"{', '.join(map(str, label_sets))} have no finding in common. Choose label sets that do.")


def rows_of(label_set: LabelSet, studies: QuerySet[Study] | None) -> QuerySet[StudyLabels]:
    return label_set.rows.all() if studies is None else label_set.rows.filter(study__in=studies.values("pk"))


def read_opinions(
    label_sets: Sequence[LabelSet],
    studies: QuerySet[Study] | None = None,
    findings: Iterable[str] = (),
    to_compare: bool = False,
) -> Opinions:
    """A study's stratum and weight come from the first label set that sampled it.

    `to_compare` skips the studies that only the largest set covers: a sample's few are then read, not the dataset.
    """
    if len(set(label_sets)) < max(2, len(label_sets)):
        raise UserError("This compares label sets with each other. Choose at least two, each once.")
    shared = shared_findings(label_sets)
    if outside := [finding for finding in findings if finding not in shared]:
        raise UserError(f"Not all of these label sets cover {outside[0]}. Choose from {', '.join(shared)}.")
    chosen, vocabulary = list(findings) or shared, site_vocabulary()
    columns = ("study", "study__patient", "stratum", "weight", "labels", "subtypes")
    rows, unread = [rows_of(label_set, studies) for label_set in label_sets], (0, 0)
    if to_compare:
        sizes = sizes_of(label_sets)
        largest = max(range(len(rows)), key=lambda place: sizes[label_sets[place].pk])
        whole, others = rows[largest], [one for place, one in enumerate(label_sets) if place != largest]
        if not whole.exclude(stratum="").exists():
            rows[largest] = whole.filter(study__in=StudyLabels.objects.filter(label_set__in=others).values("study"))
            unread = (largest, whole.count() - rows[largest].count())
    tables = [list(own.values_list(*columns)) for own in rows]
    study_ids = np.unique(np.array([row[0] for table in tables for row in table], dtype=np.int64))
    patients, weights, strata = np.zeros_like(study_ids), np.ones(len(study_ids)), [""] * len(study_ids)
    covered = np.zeros((len(tables), len(study_ids)), dtype=bool)
    votes = {finding: np.full(covered.shape, NO_OPINION, dtype=np.int8) for finding in chosen}
    grades = {finding: np.zeros(covered.shape, dtype=np.int8) for finding in chosen}
    for index, (label_set, table) in enumerate(zip(label_sets, tables, strict=True)):
        if table and label_set.source == Source.MODEL and not any(row[4] for row in table):
            raise UserError(f"{label_set} holds a model's scores and no labels. Judge it with `rank`.")
        places = study_ids.searchsorted([row[0] for row in table])
        covered[index, places] = True
        for finding in chosen:
            votes[finding][index, places] = [VOTE_OF.get(row[4].get(finding), UNMENTIONED) for row in table]
        for place, (_, patient, stratum, weight, _, slugs) in zip(places.tolist(), table, strict=True):
            patients[place] = patient
            if not strata[place] and (stratum or weight != 1):
                strata[place], weights[place] = stratum, weight
            for subtype in map(Subtype.parse, slugs):
                if subtype.finding in grades and subtype.grade in vocabulary[subtype.finding].grades:
                    own = grades[subtype.finding][index]
                    own[place] = max(own[place], subtype.level)
    return Opinions(
        label_sets,
        study_ids,
        patients,
        np.array(strata, dtype=str),
        weights,
        covered,
        votes,
        grades,
        vocabulary,
        unread,
    )

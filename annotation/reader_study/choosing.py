"""Cases that a detector chooses: those that teach it most, or those from which a hidden rate is measured soonest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from annotation.campaigns.models import Case, Kind
from annotation.reader_study.measuring import STRATA, WavePlan
from annotation.reader_study.sampling import EligibleStudy, StratumSize
from errors import UserError
from evaluation.readers.waves import Waves, strata_of
from evaluation.votes import Mask
from inference.detectors.models import Detector
from studies.datasets.models import StudyQuerySet
from studies.findings import STATING
from studies.findings.store import site_vocabulary
from studies.models import LabelSet
from training.detectors.choosing import most_instructive
from training.pairs.targets import learnable_studies
from training.readings import readings_of

TO_TEACH = "chosen to teach"


@dataclass(frozen=True)
class ScoredReports:
    """Rows are studies, and columns findings. The scores never saw their own patient."""

    studies: list[tuple[int, int]]
    """Each with its patient."""
    scores: NDArray[np.float64]
    stated: Mask

    @classmethod
    def of(cls, detector: Detector, reports: LabelSet, studies: StudyQuerySet, findings: Sequence[str]) -> Self:
        if not (
            known := [each for each in findings if each in detector.lineage["findings"] and each in reports.findings]
        ):
            raise UserError(
                f"{detector} and {reports} do not both know {site_vocabulary().listed(findings)}. Choose others."
            )
        scores = dict(
            detector.detections.current().filter(study__dataset=reports.dataset).values_list("study", "scores")
        )
        labels = dict(reports.rows.filter(outdated=False).values_list("study", "labels"))
        rows = [
            row for row in studies.order_by("key").values_list("pk", "patient") if row[0] in scores and row[0] in labels
        ]
        if not rows:
            raise UserError(
                f"{detector} has scored no such study of {reports.dataset}. Score the dataset with it first."
            )
        stated = [[labels[pk].get(finding) in STATING for finding in known] for pk, _ in rows]
        return cls(rows, np.array([[scores[pk][finding] for finding in known] for pk, _ in rows]), np.array(stated))


def to_teach(
    detector: Detector, reports: LabelSet, findings: Sequence[str], size: int, seed: int
) -> dict[str, StratumSize]:
    """One study a patient, and none that was read or is being read."""
    dataset = reports.dataset
    sent = Case.objects.filter(campaign__dataset=dataset, campaign__kind=Kind.READER_STUDY, campaign__closed=None)
    unsent = learnable_studies(dataset).exclude(pk__in=sent.values("study"))
    scored, read = ScoredReports.of(detector, reports, unsent, findings), readings_of(dataset)
    by_patient: dict[int, EligibleStudy] = {}
    ranked = most_instructive(scored.scores, scored.stated, np.random.default_rng(seed))
    for study, patient in (scored.studies[row] for row in ranked):
        if len(by_patient) < size and study not in read:
            by_patient.setdefault(patient, EligibleStudy(study, patient, TO_TEACH))
    if not by_patient:
        raise UserError(f"Every training study of {dataset} has been read. Import more.")
    return {TO_TEACH: StratumSize(len(by_patient), list(by_patient.values()))}


def to_measure(
    detector: Detector, reports: LabelSet, finding: str, studies: StudyQuerySet, plan: WavePlan, seed: int
) -> tuple[dict[str, StratumSize], WavePlan]:
    """The first wave, and the plan with the studies of the later ones."""
    scored, rng = ScoredReports.of(detector, reports, studies, [finding]), np.random.default_rng(seed)
    strata = strata_of(scored.scores[:, 0], scored.stated[:, 0])
    pools = [
        [scored.studies[row] for row in rng.permutation(np.flatnonzero(strata == each))] for each in range(len(STRATA))
    ]
    population, nothing = np.array(list(map(len, pools))), np.zeros((0, len(STRATA)), dtype=np.int64)
    counts = Waves(population, nothing, nothing).next_wave(min(plan.size, plan.most), population)
    first = {
        name: StratumSize(len(pool), [EligibleStudy(*each, name) for each in pool[:count]])
        for name, pool, count in zip(STRATA, pools, counts, strict=True)
        if pool
    }
    return first, replace(plan, reserve=[[study for study, _ in pool[: plan.most]] for pool in pools])

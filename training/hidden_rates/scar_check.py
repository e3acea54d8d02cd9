"""The SCAR check on a dataset: its stated against its hidden positives, by an image reference."""

from collections.abc import Sequence

import numpy as np

from inference.detectors.models import Detector
from inference.models import ReportModel
from jobs.running import RunningJob
from studies.findings import Label
from studies.images.screening import readable_studies
from studies.models import LabelSet
from training.hidden_rates.detector_scores import out_of_fold_scores, seen_by
from training.hidden_rates.embeddings import Embeddings
from training.hidden_rates.models import ScarCheck
from training.hidden_rates.scar import MOST_PER_SIDE, mmd_test
from training.hidden_rates.store import labels_digest
from training.pairs.targets import TrainingStudy, candidates

FEWEST_PER_SIDE = 5


def check_scar(
    job: RunningJob,
    model: ReportModel,
    detector: Detector | None,
    label_set: LabelSet,
    reference: LabelSet,
    findings: Sequence[str],
    seed: int,
) -> list[ScarCheck]:
    sources = labels_digest(label_set, reference)
    read = dict(reference.rows.filter(outdated=False).values_list("study", "labels"))
    studies = label_set.dataset.studies.all().with_frontal().filter(pk__in=reference.rows.values("study"))
    shuffled = [each for each in candidates(label_set, studies, seed) if each.study_id in read]
    readable = set(readable_studies(job, [each.study_id for each in shuffled]))
    shuffled = [each for each in shuffled if each.study_id in readable]
    sides = {
        finding: _sides([each for each in shuffled if read[each.study_id].get(finding) == Label.PRESENT], finding)
        for finding in findings
    }
    testable = {finding: both for finding, both in sides.items() if min(map(len, both)) >= FEWEST_PER_SIDE}
    seen = seen_by(detector, findings)
    scored, encoded = (
        {pk for finding, both in testable.items() if (finding in seen) == by_score for side in both for pk in side}
        for by_score in (True, False)
    )
    scores, embeddings = out_of_fold_scores(job, detector, seen, scored), Embeddings.compute(job, model, encoded)

    def points(finding: str, studies: list[int]) -> np.ndarray:
        return np.array([[scores[finding][pk]] for pk in studies]) if finding in seen else embeddings.of(studies)

    checks = []
    for finding, (labeled, hidden) in job.track("Permuting", sides.items(), len(sides)):
        figures: dict[str, object] = {"labeled": len(labeled), "hidden": len(hidden), "mmd2": None, "p_value": None}
        figures |= {"model": None, "detector": detector} if finding in seen else {"model": model, "detector": None}
        figures["sources"] = sources
        if finding in testable:
            figures |= vars(mmd_test(points(finding, labeled), points(finding, hidden), seed))
        checks.append(label_set.scar_checks.update_or_create(reference=reference, finding=finding, defaults=figures)[0])
    return checks


def _sides(positives: Sequence[TrainingStudy], finding: str) -> tuple[list[int], list[int]]:
    """One study of each patient: two images of one chest look alike, which would pass for a bias."""
    independent = {study.patient_id: study for study in positives}.values()
    labeled = [study.study_id for study in independent if study.documented.of(finding)]
    hidden = [study.study_id for study in independent if not study.documented.of(finding)]
    return labeled[:MOST_PER_SIDE], hidden[:MOST_PER_SIDE]

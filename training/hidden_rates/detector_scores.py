"""A detector's scores, for hidden rates. A model's preferences will not do: it has learnt these very reports."""

from collections.abc import Collection

from inference.best_scores import BestScores
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector
from jobs.running import RunningJob
from storage.batching import batches
from studies.models import Study

STUDIES_PER_QUERY = 20_000

Scores = dict[str, dict[int, float]]
"""By finding and study."""


def out_of_fold_scores(
    job: RunningJob, detector: Detector | None, findings: Collection[str], study_ids: Collection[int]
) -> Scores:
    """Of those findings that the detector has skill for. A study whose image cannot be read is left out."""
    scores: Scores = {finding: {} for finding in seen_by(detector, findings)}
    for ids in batches(sorted(study_ids), STUDIES_PER_QUERY) if scores else ():
        assert detector
        detect_studies(job, detector, Study.objects.filter(pk__in=ids))
        for study, stored in detector.detections.current().filter(study__in=ids).values_list("study", "scores"):
            for finding, own in scores.items():
                own[study] = stored[finding]
    return scores


def seen_by(detector: Detector | None, findings: Collection[str]) -> list[str]:
    best = BestScores(detector)
    return [finding for finding in dict.fromkeys(findings) if best.best(finding)]

"""Hidden rates by BBE, on a dataset's training studies: by a detector's score, or else a model's image embeddings."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from inference.detectors.models import Detector
from inference.models import ReportModel
from jobs.running import RunningJob
from studies.findings import Subtype
from studies.images.screening import readable_studies
from training.hidden_rates.bbe import BestBin, estimate_hidden_rate, hidden_rate_by_scores
from training.hidden_rates.detector_scores import out_of_fold_scores
from training.hidden_rates.embeddings import Embeddings
from training.hidden_rates.models import HiddenRate
from training.hidden_rates.strata import carried_over
from training.pairs.targets import TrainingStudy

Strata = Mapping[str, Sequence[TrainingStudy]]


def rates_from_detector(
    job: RunningJob, detector: Detector, strata: Strata, subtypes: Sequence[Subtype], limit: int | None, seed: int
) -> Iterator[HiddenRate]:
    """Its score is a finding's, so BBE finds the finding's rate, which is carried over to each subtype."""
    scored = set(detector.detections.current().values_list("study", flat=True))
    if sum(study.study_id not in scored for study in strata[""]) <= (limit or 0):
        limit = None  # It bounds the images to look at.
    findings = {Subtype(subtype.finding) for subtype in subtypes}
    samples = {(each.finding, name): _sample(own, each, limit) for each in findings for name, own in strata.items()}
    sampled = {study.study_id for sample in samples.values() for study in sample}
    scores = out_of_fold_scores(job, detector, [each.finding for each in findings], sampled)

    @cache
    def of_finding(finding: str, stratum: str) -> tuple[BestBin, str]:
        sample = [study for study in samples[finding, stratum] if study.study_id in scores[finding]]
        labeled, patients = _arrays(sample, Subtype(finding))
        own = np.array([scores[finding][study.study_id] for study in sample])
        return hidden_rate_by_scores(own, labeled, patients, seed), _basis(labeled)

    for subtype in job.track("Resampling", subtypes, len(subtypes)):
        for stratum, studies in strata.items():
            found, basis = of_finding(subtype.finding, stratum)
            rate, basis = carried_over(found.rate, basis, subtype, studies)
            yield HiddenRate(
                subtype=subtype.slug,
                stratum=stratum,
                detector=detector,
                rate=rate.as_json(),
                auc=found.auc.as_json(),
                doubt=found.doubt or rate.reason,
                basis=basis,
            )


def rates_from_embeddings(
    job: RunningJob, model: ReportModel, strata: Strata, subtypes: Sequence[Subtype], limit: int | None, seed: int
) -> Iterator[HiddenRate]:
    samples = {
        (subtype, stratum): _sample(studies, subtype, limit)
        for subtype in subtypes
        for stratum, studies in strata.items()
    }
    readable = set(readable_studies(job, {study.study_id for sample in samples.values() for study in sample}))
    samples = {key: [study for study in sample if study.study_id in readable] for key, sample in samples.items()}
    embeddings = Embeddings.compute(job, model, readable)
    for (subtype, stratum), sample in job.track("Fitting classifiers", samples.items(), len(samples)):
        labeled, patients = _arrays(sample, subtype)
        found = estimate_hidden_rate(embeddings.of(study.study_id for study in sample), labeled, patients, seed)
        yield HiddenRate(
            subtype=subtype.slug,
            stratum=stratum,
            model=model,
            rate=found.rate.as_json(),
            auc=found.auc.as_json(),
            doubt=found.doubt,
            basis=_basis(labeled),
        )


def _sample(shuffled: Sequence[TrainingStudy], subtype: Subtype, limit: int | None) -> list[TrainingStudy]:
    """BBE needs a random sample of each side, not their true proportion, so the scarce labeled side is filled first."""
    if limit is None or limit >= len(shuffled):
        return list(shuffled)
    labeled = list(islice((study for study in shuffled if study.documented.states(subtype)), limit // 2))
    unlabeled = islice((study for study in shuffled if not study.documented.states(subtype)), limit - len(labeled))
    return [*labeled, *unlabeled]


def _arrays(sample: Sequence[TrainingStudy], subtype: Subtype) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    labeled = np.array([study.documented.states(subtype) for study in sample], dtype=bool)
    return labeled, np.array([study.patient_id for study in sample])


def _basis(labeled: NDArray[np.bool_]) -> str:
    return f"{labeled.sum():,} labeled and {(~labeled).sum():,} unlabeled training studies"

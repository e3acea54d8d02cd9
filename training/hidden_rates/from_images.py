"""Hidden rates by BBE, on a dataset's training studies."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from inference.models import ReportModel
from jobs.running import RunningJob
from studies.findings import Subtype
from studies.images.screening import readable_studies
from training.hidden_rates.bbe import estimate_hidden_rate
from training.hidden_rates.embeddings import Embeddings
from training.hidden_rates.models import HiddenRate
from training.pairs.targets import Candidate


def rates_from_images(
    job: RunningJob,
    model: ReportModel,
    strata: Mapping[str, Sequence[Candidate]],
    subtypes: Sequence[Subtype],
    limit: int | None,
    seed: int,
) -> list[HiddenRate]:
    samples = {
        (subtype, stratum): _sample(studies, subtype, limit)
        for subtype in subtypes
        for stratum, studies in strata.items()
    }
    readable = set(readable_studies(job, {study.study_id for sample in samples.values() for study in sample}))
    samples = {key: [study for study in sample if study.study_id in readable] for key, sample in samples.items()}
    embeddings = Embeddings.compute(job, model, readable)
    rates = []
    for (subtype, stratum), sample in job.track("Fitting classifiers", samples.items(), len(samples)):
        labeled = np.array([study.documented.states(subtype) for study in sample], dtype=bool)
        patients = np.array([study.patient_id for study in sample])
        found = estimate_hidden_rate(embeddings.of(study.study_id for study in sample), labeled, patients, seed)
        rates.append(
            HiddenRate(
                subtype=subtype.slug,
                stratum=stratum,
                model=model,
                rate=found.rate.as_json(),
                auc=found.auc.as_json(),
                doubt=found.doubt,
                basis=f"{labeled.sum():,} labeled and {(~labeled).sum():,} unlabeled training studies",
            )
        )
    return rates


def _sample(shuffled: Sequence[Candidate], subtype: Subtype, limit: int | None) -> list[Candidate]:
    """BBE needs a random sample of each side, not their true proportion, so the scarce labeled side is filled first."""
    if limit is None or limit >= len(shuffled):
        return list(shuffled)
    labeled = list(islice((study for study in shuffled if study.documented.states(subtype)), limit // 2))
    unlabeled = islice((study for study in shuffled if not study.documented.states(subtype)), limit - len(labeled))
    return [*labeled, *unlabeled]

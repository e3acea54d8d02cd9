"""Hidden rates from an image reference, which knows findings, carried over to subtypes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evaluation.estimates import Estimate
from evaluation.references.omissions import OmissionTable, reference_studies
from evaluation.references.rates import Omissions
from inference.detectors.models import Detector
from jobs.running import RunningJob
from studies.findings import Subtype
from studies.models import LabelSet
from studies.splits import Split
from training.hidden_rates.bands import Bands, band_cuts
from training.hidden_rates.detector_scores import out_of_fold_scores
from training.hidden_rates.models import HiddenRate
from training.hidden_rates.strata import carried_over
from training.pairs.targets import TrainingStudy, learnable_studies

FEWEST_READ_IN_A_BAND = 10


def rates_from_radiologists(
    label_set: LabelSet,
    reference: LabelSet,
    strata: Mapping[str, Sequence[TrainingStudy]],
    stratify_by: str,
    subtypes: Sequence[Subtype],
) -> Iterator[HiddenRate]:
    table = OmissionTable(label_set, reference, reference_studies(reference), by=stratify_by)
    omissions = {(row.finding, row.group): row.figures for row in table.rows()}
    for subtype in subtypes:
        for stratum, studies in strata.items():
            yield _rate(omissions.get((subtype.finding, stratum)), subtype, stratum, studies)


def rates_by_band(
    job: RunningJob,
    detector: Detector,
    label_set: LabelSet,
    reference: LabelSet,
    training: Sequence[TrainingStudy],
    subtypes: Sequence[Subtype],
) -> list[HiddenRate]:
    """Each knows how many times the overall rate it would be under SCAR."""
    read = reference_studies(reference)
    validation = learnable_studies(label_set.dataset, Split.VALIDATION)  # Training sorts its pairs into bands too.
    needed = {*(study.study_id for study in training), *(read | validation).values_list("pk", flat=True)}
    scores = out_of_fold_scores(job, detector, [subtype.finding for subtype in subtypes], needed)
    cuts: dict[str, list[float]] = {}
    bands, rates = Bands(detector.pk, cuts), []
    for finding, score_of in scores.items():
        scored = [study for study in training if study.study_id in score_of]
        stated = np.array([bool(study.documented.of(finding)) for study in scored])
        cuts[finding] = band_cuts(np.array([score_of[study.study_id] for study in scored]), stated)
        for band, studies in bands.among(read, finding).items():
            inside = [study for study in scored if bands.name_of(finding, score_of[study.study_id]) == band]
            is_read = finding in reference.findings and studies.filter(labels__label_set=label_set).exists()
            rows = OmissionTable(label_set, reference, studies, findings=[finding]).rows() if is_read else []
            for subtype in filter(Subtype(finding).covers, subtypes):
                rates.append(rate := _rate(rows[0].figures if rows else None, subtype, band, inside))
                rate.detector = detector
                if rows and rows[0].figures.unstated < FEWEST_READ_IN_A_BAND:
                    rate.doubt = f"they read fewer than {FEWEST_READ_IN_A_BAND} of its unstated studies"
                rate.band = {"cuts": cuts[finding], "multiple": _odds(inside, subtype) / (_odds(scored, subtype) or 1)}
    return rates


def _rate(omissions: Omissions | None, subtype: Subtype, stratum: str, training: Sequence[TrainingStudy]) -> HiddenRate:
    rate, basis = Estimate.undefined("the reference has not read this"), ""
    if omissions:
        read = f"{omissions.hidden:,} of {omissions.unstated:,} unstated studies read"
        rate, basis = carried_over(omissions.hidden_rate, read, subtype, training)
    doubt = "every unstated case that they read is positive" if rate.value == 1 else rate.reason
    return HiddenRate(subtype=subtype.slug, stratum=stratum, rate=rate.as_json(), basis=basis, doubt=doubt)


def _odds(studies: Sequence[TrainingStudy], subtype: Subtype) -> float:
    labeled = sum(study.documented.states(subtype) for study in studies)
    return labeled / max(1, len(studies) - labeled)

from collections.abc import Sequence

from errors import UserError
from evaluation.estimates import Estimate
from studies.datasets.models import STUDY_ATTRIBUTES, StudyQuerySet
from studies.findings import Subtype
from training.hidden_rates.bands import SCORE_BAND
from training.pairs.targets import TrainingStudy

MOST_STRATA = 12


def in_strata(shuffled: list[TrainingStudy], studies: StudyQuerySet, attribute: str) -> dict[str, list[TrainingStudy]]:
    """All the studies under "", then those with each value of the attribute, in the order given."""
    if not attribute:
        return {"": shuffled}
    check_attribute(studies, attribute)
    value_of = {study.pk: study.attribute(attribute) for study in studies.only(*STUDY_ATTRIBUTES, "attributes")}
    values = sorted({value_of[study.study_id] for study in shuffled})
    if len(values) > MOST_STRATA:
        raise UserError(f"{attribute!r} has {len(values):,} values. Choose an attribute with {MOST_STRATA} or fewer.")
    return {"": shuffled} | {value: [each for each in shuffled if value_of[each.study_id] == value] for value in values}


def check_attribute(studies: StudyQuerySet, attribute: str) -> None:
    if attribute not in (*STUDY_ATTRIBUTES, SCORE_BAND) and not studies.filter(attributes__has_key=attribute).exists():
        known = ", ".join((*STUDY_ATTRIBUTES, SCORE_BAND))
        raise UserError(f"These studies have no attribute {attribute!r}. Choose {known} or an imported column.")


def carried_over(
    finding: Estimate, basis: str, subtype: Subtype, training: Sequence[TrainingStudy]
) -> tuple[Estimate, str]:
    """From a finding's rate in one stratum to a subtype's. The interval is scaled: the shares rest on more studies."""
    if subtype.is_bare or finding.value is None:
        return finding, basis
    stated = sum(bool(study.documented.of(subtype.finding)) for study in training)
    labeled = sum(study.documented.states(subtype) for study in training)
    if not 0 < labeled < len(training):
        return Estimate.undefined(f"{'every' if labeled else 'no'} training report states it"), basis
    share, silent = labeled / stated, (len(training) - stated) / (len(training) - labeled)
    value, low, high = (each and each * share * silent for each in (finding.value, finding.low, finding.high))
    basis += f", × {share:.2f} of this subtype, × {silent:.2f} that do not state the finding"
    return Estimate(value, low, high), basis

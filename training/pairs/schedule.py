"""Which pair to try next. It follows from the attempts so far and nothing else, so a resumed job goes on exactly."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from studies.findings import Subtype
from training.pairs.models import REPORT
from training.pairs.targets import TrainingStudy

SAMPLES_PER_IMAGE = 4
STUDIES_PER_PAIR = 3
"""Bounds the work where an editor fails on nearly everything."""


@dataclass(frozen=True)
class Slot:
    study: TrainingStudy
    subtype: Subtype
    sample: int


@dataclass(frozen=True)
class Quota:
    """The labeled or the unlabeled half of one subtype's pairs in one split."""

    subtype: Subtype
    split: str
    labeled: bool
    wanted: int
    studies: Sequence[TrainingStudy]


def quotas_for(
    subtypes: Sequence[Subtype], split: str, pairs: int, shuffled: Sequence[TrainingStudy], read: Collection[int] = ()
) -> list[Quota]:
    """Every subtype takes its studies from the front of one shuffled list. That makes each half a random sample,
    and lets subtypes share the samples of their unlabeled studies. Every second is read, while those last."""
    quotas, kinds = [], [[study for study in shuffled if (study.study_id in read) == kind] for kind in (True, False)]
    for subtype in subtypes:
        for labeled, wanted in ((True, pairs // 2), (False, pairs - pairs // 2)):
            turns = zip_longest(*(_half(studies, subtype, labeled) for studies in kinds))
            own = (study for turn in turns for study in turn if study)
            quotas.append(Quota(subtype, split, labeled, wanted, list(islice(own, STUDIES_PER_PAIR * wanted))))
    return quotas


def _half(studies: Sequence[TrainingStudy], subtype: Subtype, labeled: bool) -> Iterator[TrainingStudy]:
    return (study for study in studies if study.documented.states(subtype) == labeled)


@dataclass
class PairSchedule:
    quotas: Sequence[Quota]
    has_model: bool
    pairs_kept: int = 0
    _outcomes: dict[tuple[str, int], dict[int, bool]] = field(default_factory=lambda: defaultdict(dict))
    _samples: dict[tuple[int, int], bool] = field(default_factory=dict)

    def record(self, subtype: str, study_id: int, sample: int, kept: bool) -> None:
        self._outcomes[subtype, study_id][sample] = kept
        self.pairs_kept += kept
        if sample != REPORT:
            self._samples[study_id, sample] = kept or self._samples.get((study_id, sample), False)

    @property
    def samples_tried(self) -> int:
        return len(self._samples)

    @property
    def samples_survived(self) -> int:
        return sum(self._samples.values())

    @property
    def samples_are_worth_drawing(self) -> bool:
        tried, survived = self.samples_tried, self.samples_survived
        return self.has_model and not ((tried >= 8 and not survived) or (tried >= 32 and survived < tried / 4))

    def kept(self, quota: Quota) -> int:
        return sum(sum(self._of(quota, study).values()) for study in quota.studies)

    def next_round(self) -> list[Slot]:
        """As many attempts as pairs are missing, in an order that keeps a study's together and mixes the quotas."""
        drawing = self.samples_are_worth_drawing
        slots = [
            slot
            for quota in self.quotas
            for slot in islice(self._open_slots(quota, drawing), max(0, quota.wanted - self.kept(quota)))
        ]
        return sorted(slots, key=lambda slot: (slot.sample, slot.study.lot))

    def _open_slots(self, quota: Quota, drawing: bool) -> Iterator[Slot]:
        """A study whose sample failed tries its next, then its report, before another takes its place: dropping the
        hard ones would bias the sample. Only when the studies run out does one give a second pair."""
        untried = {}
        for study in quota.studies:
            tried = self._of(quota, study)
            untried[study.study_id] = [n for n in range(SAMPLES_PER_IMAGE) if drawing and n not in tried]
            if not any(tried.values()) and REPORT not in tried:
                yield Slot(study, quota.subtype, (untried.pop(study.study_id) or [REPORT])[0])
        if any(study.study_id not in untried for study in quota.studies):
            return
        for sample in range(SAMPLES_PER_IMAGE):
            yield from (Slot(each, quota.subtype, sample) for each in quota.studies if sample in untried[each.study_id])

    def _of(self, quota: Quota, study: TrainingStudy) -> dict[int, bool]:
        return self._outcomes.get((quota.subtype.slug, study.study_id), {})

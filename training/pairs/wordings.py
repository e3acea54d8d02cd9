"""Choosing each pair's wording, so that it tells nothing of the pair's stratum."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from inference.models import ReportModel
from inference.responses import Response, target_text
from studies.findings import Label, Subtype, Vocabulary
from studies.reports.passages import EditableText
from studies.reports.sections import section_text
from studies.splits import Split
from training.pairs.phrasebook import Phrasebook, Wording, claims_of
from training.pairs.schedule import Quota, Slot
from training.pairs.targets import TrainingStudy, studies_of

MOST_REPORTS = 300
"""The phrasebook reads this many reports that state each subtype, and as many that deny it."""
_GOLDEN = 0.6180339887498949
"""Its multiples spread evenly over [0, 1), so that any first part of a quota denies at very nearly the wanted rate."""


class Wordings:
    """The nth unlabeled pair states what the nth labeled training pair does, and denies if that does.

    So side, grade, certainty and denials are as frequent in one half as in the other, and not merely as likely.
    """

    def __init__(
        self,
        quotas: Sequence[Quota],
        training: Sequence[TrainingStudy],
        model: ReportModel | None,
        seed: int,
        vocabulary: Vocabulary,
    ) -> None:
        subtypes = list(dict.fromkeys(quota.subtype for quota in quotas))
        self.seed, self.vocabulary = seed, vocabulary
        sentences = [] if _writes_plainly(model) else sentences_about(subtypes, training, vocabulary)
        self.phrasebook = Phrasebook(sentences, vocabulary)
        self.denial_rates = {subtype.finding: _denial_rate(subtype.finding, training) for subtype in subtypes}
        self.ranks = {
            (quota.subtype, study.study_id): rank for quota in quotas for rank, study in enumerate(quota.studies)
        }
        self.labeled = {
            quota.subtype: quota.studies[: quota.wanted]
            for quota in quotas
            if quota.labeled and quota.split == Split.TRAIN
        }

    def of(self, slots: Sequence[Slot]) -> list[Wording]:
        sources = [self._source(slot) for slot in slots]
        studies, wordings = studies_of(sources), []
        for slot, source in zip(slots, sources, strict=True):
            target, documented = slot.subtype, source.documented
            stated = [subtype for subtype in documented.subtypes if target.covers(subtype)]
            report = section_text(studies[source.study_id].report.text, "report") if stated else ""
            hedged = bool(stated) and documented.labels[target.finding] == Label.UNCERTAIN
            claims = claims_of(report, stated or [target], hedged, self.vocabulary)
            denies = (self._rank(slot) + 1) * _GOLDEN % 1 < self.denial_rates[target.finding]
            rng = Random(f"{self.seed}/{target}/{slot.sample}/{slot.study.lot.hex()}")
            wordings.append(self.phrasebook.wording(claims, denies, rng))
        return wordings

    def _rank(self, slot: Slot) -> int:
        return self.ranks[slot.subtype, slot.study.study_id]

    def _source(self, slot: Slot) -> TrainingStudy:
        """The study whose report says what the pair states."""
        labeled = self.labeled[slot.subtype]
        if slot.study.documented.states(slot.subtype) or not labeled:
            return slot.study
        return labeled[self._rank(slot) % len(labeled)]


def _writes_plainly(model: ReportModel | None) -> bool:
    """A model that learned from condensed reports knows the dataset in Overread's wording, and drafts in no other."""
    return any(each.lineage.get("settings", {}).get("condensed") for each in (model.ancestry() if model else ()))


def sentences_about(
    subtypes: Sequence[Subtype], training: Sequence[TrainingStudy], vocabulary: Vocabulary
) -> Iterator[str]:
    chosen: list[TrainingStudy] = []
    for subtype in subtypes:
        for stratum in ("labeled_tp", "tn"):
            chosen += islice((each for each in training if each.documented.stratum(subtype) == stratum), MOST_REPORTS)
    for _, study in sorted(studies_of(chosen).items()):
        report = study.report
        response = Response.parse(target_text(report.findings, report.impression, report.text, vocabulary))
        for section in (response.findings, response.impression):
            yield from EditableText.parse(section).sentences


def _denial_rate(finding: str, training: Sequence[TrainingStudy]) -> float:
    """How often a report that does not state the finding denies it."""
    silent = [study.documented.labels.get(finding) for study in training if not study.documented.of(finding)]
    return silent.count(Label.ABSENT) / max(1, len(silent))

"""Radiologists' labels of training studies, which outrank the reports."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from studies.findings import NO_FINDING, Label, Subtype, Vocabulary
from studies.labelers.rules import read_report
from studies.labels.models import LabelSetKind
from studies.models import Dataset, LabelSet, Source
from studies.reports.edits import remove_finding, state_subtype
from studies.splits import Split
from training.pairs.documented import Documented
from training.pairs.targets import learnable_studies

Readings = Mapping[int, Documented]
"""By study. Each label is present or absent: what readers are unsure of, or split over, is left to the report."""


def why_not_readings(label_set: LabelSet) -> str:
    if label_set.source != Source.IMAGE:
        return "it does not label images"
    if label_set.draft_in_view:
        return "it was made with a draft in view"
    return "" if label_set.for_hidden_rates or label_set.chosen_sample else "it is kept for evaluation"


def reading_sets(dataset: Dataset) -> list[LabelSet]:
    """Those that train by default. Simulated readers and a phantom's truth are no radiologists."""
    real = dataset.label_sets.filter(source=Source.IMAGE, simulated=False).exclude(kind=LabelSetKind.TRUTH)
    return [each for each in real if not why_not_readings(each)]


def readings_of(dataset: Dataset, label_sets: Iterable[LabelSet] | None = None) -> Readings:
    """An adjudication decides. Else the majority does, of the readers themselves before any fusion of them."""
    tested = dataset.studies.in_split(Split.TEST).values("patient")
    studies = learnable_studies(dataset).exclude(patient__in=tested)
    opinions: dict[int, dict[str, list[tuple[int, bool, list[str]]]]] = defaultdict(lambda: defaultdict(list))
    for label_set in reading_sets(dataset) if label_sets is None else label_sets:
        is_fused = label_set.kind == LabelSetKind.FUSION or label_set.name.endswith("/or")
        rank = 2 if label_set.name.endswith("/adjudicated") else int(not is_fused)
        rows = label_set.rows.filter(study__in=studies, outdated=False)
        for study, labels, slugs in rows.values_list("study", "labels", "subtypes").iterator():
            for finding in set(label_set.findings) - {NO_FINDING}:
                if (label := labels.get(finding)) in (Label.PRESENT, Label.ABSENT):
                    own = [slug for slug in slugs if slug.partition("/")[0] == finding]
                    opinions[study][finding].append((rank, label == Label.PRESENT, own))
    readings = {study: _settled(own) for study, own in opinions.items()}
    return {study: reading for study, reading in readings.items() if reading.labels}


def _settled(opinions: Mapping[str, list[tuple[int, bool, list[str]]]]) -> Documented:
    """A side or a grade stands where all who saw the finding gave the same."""
    labels, slugs = {}, []
    for finding, given in opinions.items():
        best = max(rank for rank, _, _ in given)
        votes = [is_there for rank, is_there, _ in given if rank == best]
        if 2 * sum(votes) == len(votes):
            continue
        labels[finding] = Label.PRESENT if 2 * sum(votes) > len(votes) else Label.ABSENT
        seen = [own for rank, is_there, own in given if rank == best and is_there and own]
        if seen and all(own == seen[0] for own in seen):
            slugs += seen[0]
        elif subtypes := [Subtype.parse(slug) for own in seen for slug in own]:
            grades, sides = ({getattr(each, name) for each in subtypes} for name in ("grade", "side"))
            slugs.append(Subtype(finding, *(each.pop() if len(each) == 1 else "" for each in (grades, sides))).slug)
    return Documented.from_labels(labels, slugs, tuple(labels))


def read_as(reading: Documented | None, subtype: Subtype) -> bool | None:
    """Whether the subtype was seen. None where the reading does not tell, for want of a side or a grade."""
    if reading is None or subtype.finding not in reading.labels:
        return None
    if reading.states(subtype):
        return True
    return None if any(_may_be(seen, subtype) for seen in reading.of(subtype.finding)) else False


def _may_be(one: Subtype, other: Subtype) -> bool:
    return all(
        not (own and theirs) or own == theirs for own, theirs in ((one.grade, other.grade), (one.side, other.side))
    )


def in_agreement_with(reading: Documented, text: str, vocabulary: Vocabulary) -> str:
    """The report, edited only where the reading says otherwise. A grade alone is not worth an edit."""
    for finding in reading.labels:
        said = read_report(text, vocabulary=vocabulary)
        stated, seen = [each for each in said.subtypes if each.finding == finding], reading.of(finding)
        sides = [{each.side for each in own} - {""} for own in (stated, seen)]
        if stated and (not seen or (all(sides) and sides[0] != sides[1])):
            text, stated = remove_finding(text, finding, vocabulary), []
        for subtype in [] if stated else seen:
            text = state_subtype(text, subtype, vocabulary)
    return text


def rate_of_unread(rate: float, unstated: int, read: int, found: int) -> float:
    """The hidden rate that is left, once `found` positives among `read` of the `unstated` studies are known."""
    return (
        min(max(0.0, (rate * unstated - found) / (unstated - read)), max(rate, 0.95)) if 0 < read < unstated else rate
    )

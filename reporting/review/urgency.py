"""How pressing a study is, by its report's findings and its image's scores."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from inference.best_scores import Scored, thresholds_in_force
from studies.findings import NO_FINDING, STATING, Urgency, Vocabulary
from studies.labelers.rules import RuleLabeler, read_report

LEAST_ACUTE = 2**15 - 1
MOST_LISTED = 60
"""Postgres refuses an index entry of over 2,700 bytes."""


@dataclass(frozen=True)
class Triage:
    stated: list[str]
    """The most pressing first. A possible pneumothorax cannot wait either, so what is uncertain counts."""
    urgent: bool
    acuity: int


def most_pressing_first(vocabulary: Vocabulary) -> list[str]:
    ranks = list(Urgency)
    return sorted(vocabulary.slugs, key=lambda slug: (slug == NO_FINDING, ranks.index(vocabulary[slug].urgency)))


def triage(report: str, vocabulary: Vocabulary) -> Triage:
    read, order = read_report(report, vocabulary=vocabulary), most_pressing_first(vocabulary)
    urgent = vocabulary.urgent(read.labels, read.subtypes)
    stated = [slug for slug in order if read.labels.get(slug) in STATING]
    stated.sort(key=lambda slug: slug not in urgent)
    if stated == [NO_FINDING] or not report.strip():
        return Triage(stated, False, len(order) if stated else LEAST_ACUTE)
    # What was not understood goes ahead of what is normal.
    return Triage(stated[:MOST_LISTED], bool(urgent), order.index(stated[0] if stated else NO_FINDING))


def with_scores(found: Triage, scores: Mapping[str, Scored], vocabulary: Vocabulary) -> tuple[Triage, list[str]]:
    """An urgent finding that passes its operating point cannot wait, though the draft omits it. Also returns those."""
    order = most_pressing_first(vocabulary)
    passing = (slug for slug in order if slug in scores and scores[slug].passes and slug not in found.stated)
    if suspected := [slug for slug in passing if vocabulary[slug].is_urgent(scores[slug].subtype.grade)]:
        found = replace(found, urgent=True, acuity=min(found.acuity, order.index(suspected[0])))
    return found, suspected


def triage_version(vocabulary: Vocabulary, by_scores: bool = False) -> str:
    """It changes with whatever can change a report's place on the worklist. Scores count only while it is unsigned."""
    sources = (RuleLabeler(vocabulary).version, [finding.urgency.value for finding in vocabulary])
    thresholds = [thresholds_in_force()] if by_scores else []
    return hashlib.sha256(repr((*sources, *thresholds)).encode()).hexdigest()[:8]


def as_words(findings: Iterable[str]) -> str:
    """With a space on both sides of each slug, so that a search for one finds no other."""
    return f" {' '.join(findings)} "

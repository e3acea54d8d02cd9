"""GRPO's rewards."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from studies.findings import Label
from studies.labelers.rules import read_report

Reward = Callable[[Sequence[str], Sequence[str]], list[float]]
"""From drafts and their reference reports to a score for each pair, higher for better."""


def finding_f1(draft_texts: Sequence[str], reference_texts: Sequence[str]) -> list[float]:
    """Each pair's F1 over the findings that the rule labeler reads as present or uncertain.

    `no_finding` is among them, so two normal reports score 1. An empty draft scores 0.
    """
    pairs = zip(map(_stated, draft_texts), map(_stated, reference_texts), strict=True)
    return [2 * len(draft & reference) / max(1, len(draft) + len(reference)) for draft, reference in pairs]


def radcliq_reward() -> Reward:
    """−RadCliQ. Loads three models, or raises `Unavailable`, a UserError that says how to get them."""
    from evaluation.reports.learned_scorers import load_radcliq

    scorer = load_radcliq()
    return lambda drafts, references: [-scores["radcliq"] for scores in scorer.score(drafts, references)]


@lru_cache(maxsize=4096)
def _stated(text: str) -> frozenset[str]:
    return frozenset(finding for finding, label in read_report(text).labels.items() if label != Label.ABSENT)

"""GRPO's rewards."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from evaluation.reports.errors import Claims, mark
from evaluation.reports.scorers.scorer import unwrapped
from studies.findings import BUILT_IN, Label, Vocabulary
from studies.labelers.rules import read_report

Reward = Callable[[Sequence[str], Sequence[str]], list[float]]
"""From drafts and their reference reports to a score for each pair, higher for better."""


def finding_f1(
    draft_texts: Sequence[str], reference_texts: Sequence[str], vocabulary: Vocabulary = BUILT_IN
) -> list[float]:
    """Each pair's F1 over the findings that the rule labeler reads as present or uncertain.

    `no_finding` is among them, so two normal reports score 1. An empty draft scores 0.
    """
    drafts, references = ([_stated(text, vocabulary) for text in texts] for texts in (draft_texts, reference_texts))
    pairs = zip(drafts, references, strict=True)
    return [2 * len(draft & reference) / max(1, len(draft) + len(reference)) for draft, reference in pairs]


def few_errors(
    draft_texts: Sequence[str], reference_texts: Sequence[str], vocabulary: Vocabulary = BUILT_IN
) -> list[float]:
    """Each draft's significant errors, negated."""
    references = {text: Claims.of(text, vocabulary) for text in set(reference_texts)}
    return [
        -mark(Claims.of(draft, vocabulary), references[reference], vocabulary.slugs, vocabulary).significant_errors
        for draft, reference in zip(draft_texts, reference_texts, strict=True)
    ]


def radcliq_reward() -> Reward:
    """−RadCliQ. Loads three models, or raises `Unavailable`, a UserError that says how to get them."""
    from evaluation.reports.learned_scorers import load_radcliq

    scorer = load_radcliq()
    return lambda *texts: [-each["radcliq"] for each in scorer.score(*([*map(unwrapped, side)] for side in texts))]


@lru_cache(maxsize=4096)
def _stated(text: str, vocabulary: Vocabulary) -> frozenset[str]:
    labels = read_report(text, vocabulary=vocabulary).labels
    return frozenset(finding for finding, label in labels.items() if label != Label.ABSENT)

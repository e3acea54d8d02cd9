from collections.abc import Sequence
from typing import Any, Protocol

from errors import UserError

LEARNED_SCORERS = ("bertscore", "radgraph", "radcliq")
"""Those that need weights. Each gives the metric of its own name."""
RADEVAL = "radeval:"
"""Before the name of each metric that RadEval computes."""


class Scorer(Protocol):
    name: str
    version: str

    def score(self, drafts: Sequence[str], reports: Sequence[str]) -> list[dict[str, Any]]:
        """{metric: value} for each pair."""


class ScorerUnavailable(UserError):
    """A scorer lacks its weights or its package. The message says how to get them."""


def unwrapped(text: str) -> str:
    """A tokenizer would take a line's end, or a doubled space, for a word."""
    return " ".join(text.split())

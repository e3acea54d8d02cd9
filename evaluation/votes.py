"""Labels as small integers, for arithmetic. Every array of labels holds these."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

NO_OPINION, UNMENTIONED, ABSENT, UNCERTAIN, PRESENT = -2, -1, 0, 1, 2
LEVELS = 3
VOTE_OF = {"absent": ABSENT, "uncertain": UNCERTAIN, "present": PRESENT}
LABEL_OF = {vote: label for label, vote in VOTE_OF.items()}

Votes = NDArray[np.int8]
Mask = NDArray[np.bool_]


def votes_of(labels: Mapping[str, str], findings: Sequence[str]) -> list[int]:
    return [VOTE_OF.get(labels.get(finding, ""), UNMENTIONED) for finding in findings]


def no_opinions(studies: int, findings: Sequence[str]) -> Votes:
    return np.full((studies, len(findings)), NO_OPINION, dtype=np.int8)


class Uncertain(StrEnum):
    """What an uncertain label counts as."""

    BETWEEN = "between"
    NEGATIVE = "negative"
    POSITIVE = "positive"

    @property
    def phrase(self) -> str:
        return {"between": "uncertain as its own level", "negative": "uncertain as absent"}.get(
            self, "uncertain as present"
        )


def levels(votes: Votes, uncertain: Uncertain = Uncertain.BETWEEN) -> Votes:
    """Unmentioned becomes absent, and uncertain what the policy says."""
    counted_as = {Uncertain.BETWEEN: UNCERTAIN, Uncertain.NEGATIVE: ABSENT, Uncertain.POSITIVE: PRESENT}[uncertain]
    return np.select([votes == UNMENTIONED, votes == UNCERTAIN], [ABSENT, counted_as], votes).astype(np.int8)


def one_hot(levels: Votes) -> Mask:
    """A new last axis over absent, uncertain and present; all false for no opinion."""
    return levels[..., np.newaxis] == np.arange(LEVELS)

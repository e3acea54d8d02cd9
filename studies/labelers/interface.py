"""What every labeler takes and gives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from studies.findings import BUILT_IN, Label, Subtype, Vocabulary
from studies.reports.sentences import Span

OTHER = "other"
"""The finding of a statement about something abnormal that the vocabulary lacks."""

PRECEDENCE = (Label.PRESENT, Label.UNCERTAIN, Label.ABSENT)
"""Where a report says several things of one finding, the earliest of these wins."""


@dataclass(frozen=True)
class Statement:
    """What a report says of one finding, and the words that say it. Spans index the text that was read."""

    finding: str
    """A slug, or `OTHER`."""
    certainty: Label
    start: int
    end: int
    """The finding's own words: "effusion", or "heart is enlarged"."""
    grade: str = ""
    side: str = ""
    site: str = ""
    """As written, in lower case and without the side: "upper lobe"."""
    size: str = ""
    """As written: "3 x 2 cm"."""
    change: str = ""
    """Against an earlier study: new, worse, unchanged, better or resolved."""
    name: Span = (0, 0)
    """The term that names it: "heart" in "heart is enlarged"."""
    modifiers: tuple[Span, ...] = ()
    """The words of its grade, side, site, size and change. They may stand in a neighbouring clause."""
    cues: tuple[Span, ...] = ()
    """The words that deny or hedge it. The items of a list share theirs."""
    clause: Span = (0, 0)
    """Its clause or list item, without the commas and conjunctions around it."""
    sentence: Span = (0, 0)

    @property
    def subtype(self) -> Subtype:
        return Subtype(self.finding, self.grade, self.side)


@dataclass(frozen=True)
class ReportLabels:
    labels: dict[str, Label]
    subtypes: list[Subtype] = field(default_factory=list)
    """One for each stated finding and side, as detailed as the text is."""
    statements: list[Statement] = field(default_factory=list)
    """Those of the vocabulary's findings. Only the rule labeler gives any."""
    unread: str = ""
    """Why the text could not be read. It then has no labels, which does not make it a normal report."""


class Labeler(Protocol):
    name: str
    version: str
    findings: tuple[str, ...]
    """Those that it has an opinion on."""
    batch_size: int
    """How many reports it is best given at once."""

    def label(self, texts: Sequence[str], section: str = "report") -> list[ReportLabels | None]:
        """None stands for a report that got no usable answer, which is not one that mentions nothing."""


def merge_subtypes(stated: Iterable[Subtype], vocabulary: Vocabulary = BUILT_IN) -> list[Subtype]:
    """One subtype for each finding and side. The first grade wins; a left and a right of one grade are bilateral."""
    grades: dict[str, dict[str, str]] = defaultdict(dict)
    for subtype in stated:
        by_side = grades[subtype.finding]
        by_side[subtype.side] = by_side.get(subtype.side) or subtype.grade
    merged = []
    for finding in sorted(grades, key=vocabulary.slugs.index):
        by_side = grades[finding]
        fallback = by_side.get("bilateral") or by_side.get("", "")
        sides = {
            side: by_side.get(side) or fallback for side in ("left", "right") if {side, "bilateral"} & set(by_side)
        }
        if len(sides) == 2 and sides["left"] == sides["right"]:
            sides = {"bilateral": sides["left"]}
        merged += [Subtype(finding, grade, side) for side, grade in (sides or {"": fallback}).items()]
    return merged

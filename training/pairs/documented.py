"""What a report documents, by its labels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from studies.findings import STATING, Label, Subtype

_parse = cache(Subtype.parse)


@dataclass(frozen=True, slots=True)
class Documented:
    labels: Mapping[str, str]
    subtypes: tuple[Subtype, ...]
    """All that it states. A labeler that knows no grades and sides gives bare findings."""
    findings: Collection[str]
    """Those that the labeler looked for."""

    @classmethod
    def from_labels(
        cls,
        labels: Mapping[str, str],
        slugs: Sequence[str],
        findings: Collection[str],
        stating: Collection[str] = STATING,
    ) -> "Documented":
        detailed = [_parse(slug) for slug in slugs]
        subtypes: list[Subtype] = []
        for finding, label in labels.items():
            if label in stating and finding != "no_finding":
                subtypes += [subtype for subtype in detailed if subtype.finding == finding] or [_parse(finding)]
        return cls(labels, tuple(subtypes), findings)

    def states(self, subtype: Subtype) -> bool:
        return any(subtype.covers(stated) for stated in self.subtypes)

    def of(self, finding: str) -> list[Subtype]:
        return [subtype for subtype in self.subtypes if subtype.finding == finding]

    def beside(self, subtype: Subtype) -> list[Subtype]:
        """What it states of the same finding at another grade or side."""
        return [stated for stated in self.of(subtype.finding) if not subtype.covers(stated)]

    def stratum(self, subtype: Subtype) -> str:
        if self.states(subtype):
            return "labeled_tp"
        return "tn" if self.labels.get(subtype.finding) == Label.ABSENT else "unlabeled"

"""The vocabulary of findings, labels and subtypes."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from jobs.errors import UserError

FINDINGS = (
    "no_finding",
    "enlarged_cardiomediastinum",
    "cardiomegaly",
    "lung_opacity",
    "lung_lesion",
    "edema",
    "consolidation",
    "pneumonia",
    "atelectasis",
    "pneumothorax",
    "pleural_effusion",
    "pleural_other",
    "fracture",
    "support_devices",
)
TARGET_FINDINGS = ("cardiomegaly", "pleural_effusion", "atelectasis")
"""The three that the PU-DPO paper studies."""
TARGETS_FIRST = tuple(dict.fromkeys((*TARGET_FINDINGS, *FINDINGS)))
STATABLE = tuple(finding for finding in TARGETS_FIRST if finding != "no_finding")
"""What a report can state or omit, and a reader can rate."""

PARENTS = {
    "cardiomegaly": "enlarged_cardiomediastinum",
    **dict.fromkeys(("lung_lesion", "edema", "consolidation", "pneumonia", "atelectasis"), "lung_opacity"),
}
SIDES = ("left", "right", "bilateral")
UNSIDED = frozenset({"no_finding", "enlarged_cardiomediastinum", "cardiomegaly"})


class Label(StrEnum):
    """A finding without a label is unmentioned, which is never the same as absent."""

    PRESENT = "present"
    ABSENT = "absent"
    UNCERTAIN = "uncertain"


STATING = (Label.PRESENT, Label.UNCERTAIN)
"""A report states a finding even where it hedges."""


def stated_findings(labels: Mapping[str, str]) -> list[str]:
    """Those that are present or uncertain, but for `no_finding`."""
    return [finding for finding, label in labels.items() if label in STATING and finding != "no_finding"]


def finding_name(finding: str) -> str:
    return finding.replace("_", " ").capitalize()


FINDING_CHOICES = [(finding, finding_name(finding)) for finding in FINDINGS]


def grades_of(finding: str) -> tuple[str, str, str]:
    return ("small", "moderate", "large") if finding == "pleural_effusion" else ("mild", "moderate", "severe")


@dataclass(frozen=True, order=True)
class Subtype:
    """A finding with its grade and side. An empty grade or side means any, down to the bare finding."""

    finding: str
    grade: str = ""
    side: str = ""

    @classmethod
    def parse(cls, slug: str) -> "Subtype":
        finding, *rest = slug.strip().split("/")
        if finding not in FINDINGS:
            raise UserError(f"There is no finding {finding!r}. Choose from {', '.join(FINDINGS)}.")
        grade = rest.pop(0) if rest and rest[0] in grades_of(finding) else ""
        side = rest.pop(0) if rest and rest[0] in SIDES and finding not in UNSIDED else ""
        if rest:
            sides = "" if finding in UNSIDED else f"/{'|'.join(SIDES)}"
            raise UserError(f"{slug!r} is no subtype. Write it as {finding}/{'|'.join(grades_of(finding))}{sides}.")
        return cls(finding, grade, side)

    @property
    def slug(self) -> str:
        return "/".join(filter(None, (self.finding, self.grade, self.side)))

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.grade, self.side, self.finding.replace("_", " ")))).capitalize()

    @property
    def is_bare(self) -> bool:
        return not (self.grade or self.side)

    @property
    def is_mild(self) -> bool:
        return self.grade == grades_of(self.finding)[0]

    def covers(self, other: "Subtype") -> bool:
        return self.finding == other.finding and self.grade in ("", other.grade) and self.side in ("", other.side)

    def __str__(self) -> str:
        return self.slug


PAPER_SUBTYPES = (
    *(Subtype("pleural_effusion", "small", side) for side in SIDES),
    *(Subtype("atelectasis", "mild", side) for side in SIDES),
    Subtype("cardiomegaly", "mild"),
)

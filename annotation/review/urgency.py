"""How pressing a report's findings are."""

from collections.abc import Iterable

from studies.findings import FINDINGS, Label
from studies.labelers.rules import read_report

MOST_PRESSING_FIRST = (
    "pneumothorax",
    "edema",
    "consolidation",
    "pneumonia",
    "enlarged_cardiomediastinum",
    "fracture",
    "pleural_effusion",
    "lung_lesion",
    "lung_opacity",
    "atelectasis",
    "cardiomegaly",
    "pleural_other",
    "support_devices",
    "no_finding",
)
URGENT_FINDINGS = frozenset(MOST_PRESSING_FIRST[:4])
LEAST_ACUTE = len(MOST_PRESSING_FIRST)


def stated_findings(report: str) -> list[str]:
    """A possible pneumothorax cannot wait either, so what is uncertain counts."""
    labels = read_report(report).labels
    return [finding for finding in MOST_PRESSING_FIRST if labels.get(finding, Label.ABSENT) != Label.ABSENT]


def acuity(findings: Iterable[str]) -> int:
    return min(map(MOST_PRESSING_FIRST.index, findings), default=LEAST_ACUTE)


def as_bits(findings: Iterable[str]) -> int:
    return sum(1 << FINDINGS.index(finding) for finding in set(findings))


def findings_in(bits: int) -> list[str]:
    return [finding for finding in MOST_PRESSING_FIRST if bits & as_bits([finding])]

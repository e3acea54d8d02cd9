"""What a report can state. These are plain values; `store.site_vocabulary` reads the site's own from its table."""

from studies.findings.built_in import BUILT_IN, CHEXPERT_FINDINGS, PAPER_SUBTYPES, TARGET_FINDINGS, targets_first
from studies.findings.vocabulary import (
    NO_FINDING,
    SEVERITIES,
    SIDES,
    SIZES,
    STATING,
    Finding,
    Label,
    Subtype,
    Urgency,
    Vocabulary,
    stated_findings,
)

__all__ = [
    "BUILT_IN",
    "CHEXPERT_FINDINGS",
    "NO_FINDING",
    "PAPER_SUBTYPES",
    "SEVERITIES",
    "SIDES",
    "SIZES",
    "STATING",
    "TARGET_FINDINGS",
    "Finding",
    "Label",
    "Subtype",
    "Urgency",
    "Vocabulary",
    "stated_findings",
    "targets_first",
]

# On their way out: use a Vocabulary.
FINDINGS = CHEXPERT_FINDINGS
TARGETS_FIRST = tuple(targets_first(FINDINGS))
STATABLE = tuple(finding for finding in TARGETS_FIRST if finding != "no_finding")
PARENTS = {child: parent for child, parent in BUILT_IN.parents.items() if child in FINDINGS}
UNSIDED = frozenset(finding.slug for finding in BUILT_IN if not finding.sides)


def finding_name(finding: str) -> str:
    return finding.replace("_", " ").capitalize()


FINDING_CHOICES = [(finding, finding_name(finding)) for finding in FINDINGS]


def grades_of(finding: str) -> tuple[str, str, str]:
    return SIZES if finding == "pleural_effusion" else SEVERITIES

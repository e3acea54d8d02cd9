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

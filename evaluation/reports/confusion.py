"""A finding's confusion table for each model, and the studies in a cell."""

from dataclasses import dataclass

from evaluation.reports.evidence import Evidence
from evaluation.reports.metrics.labels import ANSWERS, TRUTHS, confusion_cells
from evaluation.reports.models import Candidate

ERROR_NAMES = {
    ("positive", "denies"): "wrong values",
    ("positive", "silent"): "omissions",
    ("negative", "states"): "hallucinations",
}


@dataclass(frozen=True)
class ConfusionCell:
    study_ids: list[int]
    error: str


@dataclass(frozen=True)
class ConfusionTable:
    candidate: Candidate
    rows: dict[str, dict[str, ConfusionCell]]
    """By the reference's truth, then the draft's answer."""


def confusion_tables(evidence: Evidence, finding: str) -> list[ConfusionTable]:
    column, tables = evidence.findings.index(finding), []
    for candidate, output in zip(evidence.candidates, evidence.outputs, strict=True):
        members = confusion_cells(evidence.sample, output)
        rows: dict[str, dict[str, ConfusionCell]] = {truth: {} for truth in TRUTHS}
        for truth in TRUTHS:
            for answer in ANSWERS:
                study_ids = evidence.study_ids[members[truth, answer][:, column]].tolist()
                rows[truth][answer] = ConfusionCell(study_ids, ERROR_NAMES.get((truth, answer), ""))
        tables.append(ConfusionTable(candidate, rows))
    return tables

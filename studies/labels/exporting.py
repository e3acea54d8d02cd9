from django.db.models import QuerySet

from studies.findings import CHEXPERT_FINDINGS
from studies.findings.store import site_vocabulary
from studies.labels.tables import NUMBERS
from studies.models import LabelSet, Study
from studies.tables.writing import csv_text


def chexpert_csv(label_set: LabelSet, studies: QuerySet[Study] | None = None) -> str:
    """1.0, 0.0, -1.0 or blank, or a model's scores. A finding that the set has no opinion on gets no column."""
    findings = site_vocabulary().in_order(label_set.findings or CHEXPERT_FINDINGS)
    codes = {label: number for number, label in NUMBERS.items()}
    rows = label_set.rows.all() if studies is None else label_set.rows.filter(study__in=studies)

    def line(key: str, labels: dict, scores: dict) -> list[object]:
        values = scores or {finding: codes[label] for finding, label in labels.items()}
        return [key, *(values.get(finding, "") for finding in findings)]

    header = ["Study", *(finding.replace("_", " ").title() for finding in findings)]
    stored = rows.order_by("study").values_list("study__key", "labels", "scores")
    return csv_text(header, (line(*row) for row in stored.iterator(5000)))

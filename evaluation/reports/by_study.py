"""An evaluation study by study: who made which error, and every score."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from evaluation.reports.errors import DraftError, ErrorKind
from evaluation.reports.evidence import Evidence
from evaluation.reports.metrics.errors import markings_of
from evaluation.reports.models import Candidate
from studies.tables.writing import csv_text


def error_counts(evidence: Evidence) -> list[tuple[Candidate, dict[ErrorKind, int]]]:
    counts = []
    for candidate, output in zip(evidence.candidates, evidence.outputs, strict=True):
        made = Counter(
            error.kind for each in filter(None, markings_of(evidence.sample, output)) for error in each.errors
        )
        counts.append((candidate, {kind: made[kind] for kind in ErrorKind}))
    return counts


def errors_by_study(evidence: Evidence, model_id: int, kind: str) -> dict[int, list[DraftError]]:
    """The studies in which the model made that kind of error, the gravest first."""
    output = next(
        one for each, one in zip(evidence.candidates, evidence.outputs, strict=True) if each.model_id == model_id
    )
    found = {
        study: [error for error in marking.errors if error.kind == kind]
        for study, marking in zip(evidence.study_ids.tolist(), markings_of(evidence.sample, output), strict=True)
        if marking and marking.count(kind)
    }
    return dict(sorted(found.items(), key=lambda item: -sum(error.weight for error in item[1])))


def scores_csv(evidence: Evidence) -> str:
    """A row for each study and model. A figure that is undefined is empty."""
    outputs = evidence.scored_outputs()
    metrics = list(dict.fromkeys(name for each in outputs for name, values in each.scores.items() if values.ndim == 1))
    scored = [
        column
        for column in range(len(evidence.findings))
        if any(np.isfinite(each.preferences[:, column]).any() for each in outputs)
    ]
    keys = {pk: rest for pk, *rest in evidence.studies.values_list("pk", "key", "patient__key")}

    def rows() -> Iterator[list[object]]:
        for candidate, output in zip(evidence.candidates, outputs, strict=True):
            for row, marking in enumerate(markings_of(evidence.sample, output)):
                errors: list[object] = [None] * (len(ErrorKind) + 2)
                if marking:
                    listed = "; ".join(f"{error.kind} {error.finding}" for error in marking.errors)
                    errors = [marking.significant_errors, *map(marking.count, ErrorKind), listed]
                numbers = [output.scores[name][row] if name in output.scores else np.nan for name in metrics]
                figures = (
                    None if np.isnan(each) else float(each) for each in (*numbers, *output.preferences[row, scored])
                )
                yield [
                    *keys[evidence.study_ids[row]],
                    candidate.name,
                    evidence.choices.reference_name,
                    *errors,
                    *figures,
                ]

    preferences = (f"preference_{evidence.findings[column]}" for column in scored)
    return csv_text(
        ["study", "patient", "model", "reference", "significant_errors", *ErrorKind, "errors", *metrics, *preferences],
        rows(),
    )

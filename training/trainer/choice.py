"""Early stopping and the choice of checkpoint, both on validation alone."""

from collections.abc import Callable, Sequence
from typing import Any

from evaluation.reports.errors import Claims, mark, weighted_f1
from inference.local_generator import ROWS_TO_WRITE, LocalGenerator
from inference.responses import Response
from storage.batching import batches
from studies.findings import Label, stated_findings
from training.batches import Example

CHECKPOINTS_KEPT = 2


def shortlist(metrics: Sequence[dict[str, Any]]) -> list[int]:
    """The steps with the lowest validation loss, the lowest first."""
    validated = sorted((record["validation_loss"], record["step"]) for record in metrics if "validation_loss" in record)
    return [step for _, step in validated[:CHECKPOINTS_KEPT]]


def validations_since_best(metrics: Sequence[dict[str, Any]]) -> int:
    best = next(iter(shortlist(metrics)), 0)
    return sum("validation_loss" in record for record in metrics[best:])


def validation_f1(
    generator: LocalGenerator,
    examples: Sequence[Example],
    findings: Sequence[str],
    by_errors: bool,
    progress: Callable[[str, int, int], None],
) -> float:
    """Of greedy drafts, against what each example has as `stated`: weighted by errors, or the paper's micro F1."""
    vocabulary = generator.vocabulary
    pairs: list[tuple[Claims, Claims]] = []
    for batch in batches(examples, ROWS_TO_WRITE):
        progress("Choosing a checkpoint", len(pairs), len(examples))
        for example, (text,) in zip(batch, generator.write([each.input for each in batch]), strict=True):
            truth = Claims({slug.partition("/")[0]: Label.PRESENT for slug in example.stated}, example.stated)
            pairs.append((Claims.of(Response.parse(text).report, vocabulary), truth))
    if by_errors:
        return weighted_f1(mark(draft, truth, findings, vocabulary) for draft, truth in pairs)
    stated = [[set(stated_findings(each.labels)).intersection(findings) for each in pair] for pair in pairs]
    counted = sum(len(drafted) + len(true) for drafted, true in stated)
    return 2 * sum(len(drafted & true) for drafted, true in stated) / counted if counted else 0.0

"""Early stopping and the choice of checkpoint, both on validation alone."""

from collections.abc import Callable, Sequence
from typing import Any

from inference.local_generator import ROWS_TO_WRITE, LocalGenerator
from inference.responses import Response
from storage.batching import batches
from studies.findings import Label
from studies.labelers.rules import read_report
from training.batches import Example

CHECKPOINTS_KEPT = 2


def shortlist(metrics: Sequence[dict[str, Any]]) -> list[int]:
    """The steps with the lowest validation loss, the lowest first."""
    validated = sorted((record["validation_loss"], record["step"]) for record in metrics if "validation_loss" in record)
    return [step for _, step in validated[:CHECKPOINTS_KEPT]]


def validations_since_best(metrics: Sequence[dict[str, Any]]) -> int:
    best = next(iter(shortlist(metrics)), 0)
    return sum("validation_loss" in record for record in metrics[best:])


def micro_f1(
    generator: LocalGenerator,
    examples: Sequence[Example],
    findings: Sequence[str],
    progress: Callable[[str, int, int], None],
) -> float:
    """Of the findings that greedy drafts state, against those that each example has as `stated`."""
    agreed = counted = done = 0
    for batch in batches(examples, ROWS_TO_WRITE):
        progress("Choosing a checkpoint", done, len(examples))
        for example, (text,) in zip(batch, generator.write(batch), strict=True):
            labels = read_report(Response.parse(text).report, vocabulary=generator.vocabulary).labels
            drafted = {finding for finding in findings if labels.get(finding, Label.ABSENT) != Label.ABSENT}
            stated = set(example.stated) & set(findings)
            agreed += len(drafted & stated)
            counted += len(drafted) + len(stated)
        done += len(batch)
    return 2 * agreed / counted if counted else 0.0

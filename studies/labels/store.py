from collections.abc import Iterable
from typing import Any

from django.db import transaction

from jobs.batching import batches
from jobs.errors import UserError
from studies.labelers import LABELERS
from studies.models import Dataset, LabelSet, Source, StudyLabels

IMPORTED = "imported"
"""The labeler of a set that came from a table. Its version is the file's digest."""
FUSED = "fusion: "
"""How the `labeler` of a fusion begins."""


@transaction.atomic
def save_label_set(dataset: Dataset, name: str, source: str, rows: Iterable[StudyLabels], **fields: Any) -> LabelSet:
    """Makes the label set, or replaces all that one of this name and source holds."""
    if existing := dataset.label_sets.filter(name=name).first():
        require_source(existing, source)
    label_set, _ = LabelSet.objects.update_or_create(dataset=dataset, name=name, defaults={"source": source, **fields})
    label_set.rows.all().delete()
    put_rows(label_set, rows)
    return label_set


def require_source(label_set: LabelSet, source: str) -> None:
    if label_set.source != source:
        raise UserError(
            f"{label_set.dataset} already has a label set {label_set.name!r} from another source. Choose another name."
        )


def put_rows(label_set: LabelSet, rows: Iterable[StudyLabels]) -> None:
    """Adds the rows, each in place of the one that its study had."""
    for batch in batches(rows, 1000):
        for row in batch:
            row.label_set = label_set
        StudyLabels.objects.bulk_create(
            batch,
            update_conflicts=True,
            unique_fields=["label_set", "study"],
            update_fields=["labels", "subtypes", "scores", "stratum", "weight"],
        )


def can_be_made_again(label_set: LabelSet) -> bool:
    is_computed = label_set.source == Source.MODEL or label_set.labeler.startswith(FUSED)
    return is_computed or label_set.labeler in (IMPORTED, *LABELERS)

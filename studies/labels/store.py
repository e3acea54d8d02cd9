from collections.abc import Iterable
from typing import Any

from django.db import transaction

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
    existing = dataset.label_sets.filter(name=name).first()
    if existing and existing.source != source:
        raise UserError(f"{dataset} already has a label set {name!r} from another source. Choose another name.")
    label_set, _ = LabelSet.objects.update_or_create(dataset=dataset, name=name, defaults={"source": source, **fields})
    label_set.rows.all().delete()
    put_rows(label_set, rows)
    return label_set


def put_rows(label_set: LabelSet, rows: Iterable[StudyLabels]) -> None:
    """Adds the rows, each in place of the one that its study had."""
    rows = list(rows)
    for row in rows:
        row.label_set = label_set
    StudyLabels.objects.bulk_create(
        rows,
        batch_size=1000,
        update_conflicts=True,
        unique_fields=["label_set", "study"],
        update_fields=["labels", "subtypes", "scores", "stratum", "weight"],
    )


def can_be_made_again(label_set: LabelSet) -> bool:
    is_computed = label_set.source == Source.MODEL or label_set.labeler.startswith(FUSED)
    return is_computed or label_set.labeler in (IMPORTED, *LABELERS)

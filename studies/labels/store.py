import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet, Value

from errors import UserError
from storage.batching import batches
from studies.derived import frontal_digest, report_digest
from studies.models import Dataset, LabelSet, Source, Study, StudyLabels


@transaction.atomic
def save_label_set(dataset: Dataset, name: str, source: str, rows: Iterable[StudyLabels], **fields: Any) -> LabelSet:
    """Makes the label set, or replaces all that one of this name and source holds."""
    if existing := dataset.label_sets.filter(name=name).first():
        require_source(existing, source)
    fields |= {"source": source, "has_outdated_rows": False}
    label_set, _ = LabelSet.objects.update_or_create(dataset=dataset, name=name, defaults=fields)
    label_set.rows.all().delete()
    put_rows(label_set, rows)
    return label_set


def require_source(label_set: LabelSet, source: str) -> None:
    if label_set.source != source:
        raise UserError(
            f"{label_set.dataset} already has a label set {label_set.name!r} from another source. Choose another name."
        )


def put_rows(label_set: LabelSet, rows: Iterable[StudyLabels]) -> None:
    """Adds the rows, each in place of the one that its study had. One that names no source is about the present one."""
    some_outdated = label_set.has_outdated_rows
    for batch in batches(rows, 1000):
        digests = dict(source_digests(label_set).filter(pk__in=[row.study_id for row in batch]))
        for row in batch:
            present = digests.get(row.study_id, "")
            row.label_set, row.source_digest = label_set, row.source_digest or present
            row.outdated |= not label_set.draft_in_view and row.source_digest != present
            some_outdated |= row.outdated
        StudyLabels.objects.bulk_create(
            batch,
            update_conflicts=True,
            unique_fields=["label_set", "study"],
            update_fields=["labels", "subtypes", "scores", "stratum", "weight", "source_digest", "outdated"],
        )
    if some_outdated:
        update_marks([label_set])


def source_digests(label_set: LabelSet) -> QuerySet[Study, tuple[int, str]]:
    """By study, of what the set's labels are about. A signed report never changes, so its labels record nothing."""
    digest = report_digest("") if label_set.source == Source.REPORT else frontal_digest("")
    studies = Study.objects.annotate(study_id=F("pk"), digest=Value("") if label_set.draft_in_view else digest)
    return studies.values_list("study_id", "digest")


def skipped_digest(reports: Iterable[tuple[int, str]]) -> str:
    """Of reports that a labeler could not read, each given as its study's id and its `text_digest`."""
    return hashlib.sha256(repr(sorted(reports)).encode()).hexdigest()


def update_marks(label_sets: Sequence[LabelSet]) -> None:
    outdated = Exists(StudyLabels.objects.filter(label_set=OuterRef("pk"), outdated=True))
    LabelSet.objects.filter(pk__in=[each.pk for each in label_sets]).update(has_outdated_rows=outdated)

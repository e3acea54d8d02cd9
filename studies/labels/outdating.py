"""Labels follow their sources: the rules read a changed report again at once, and any other row is flagged."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from studies.derived import frontal_digest, report_digest
from studies.labelers import labeler_named
from studies.labels.labelling import label_reports
from studies.labels.store import put_rows, update_marks
from studies.models import Image, LabelSet, Report, Source, Study, StudyLabels


def follow_changes(studies: Collection[int], **_: Any) -> None:
    rows = StudyLabels.objects.filter(study__in=studies).exclude(source_digest="")
    changed = set(_changed(rows).values_list("pk", flat=True))
    flagged = set(rows.filter(outdated=True).values_list("pk", flat=True))
    if changed == flagged:
        return
    StudyLabels.objects.filter(pk__in=changed - flagged).update(outdated=True)
    StudyLabels.objects.filter(pk__in=flagged - changed).update(outdated=False)
    label_sets = list(LabelSet.objects.filter(rows__in=changed ^ flagged).distinct())
    for label_set in label_sets:
        if label_set.by_rules and not label_set.by_older_rules:
            _read_again(label_set, label_set.rows.filter(pk__in=changed))
    update_marks(label_sets)


@contextmanager
def keeping_labels(study_ids: Collection[int]) -> Iterator[None]:
    """Around taking identifiers out of these reports, which changes no finding: current labels stay current."""
    current = StudyLabels.objects.filter(study__in=study_ids, label_set__source=Source.REPORT, outdated=False)
    kept = list(current.exclude(source_digest="").values_list("pk", flat=True))
    yield
    if kept:
        digest = Study.objects.filter(pk=OuterRef("study")).values_list(report_digest(""))
        StudyLabels.objects.filter(pk__in=kept).update(source_digest=digest)
        follow_changes(study_ids)


def inherit_outdated(fused: LabelSet, inputs: Sequence[LabelSet]) -> None:
    """A row that was computed from an outdated one is no newer than that."""
    outdated = StudyLabels.objects.filter(label_set__in=inputs, outdated=True)
    digest = outdated.filter(study=OuterRef("study")).values("source_digest")[:1]
    if fused.rows.filter(study__in=outdated.values("study")).update(outdated=True, source_digest=digest):
        update_marks([fused])


def _changed(rows: QuerySet[StudyLabels]) -> QuerySet[StudyLabels]:
    """A reader judged the whole study, so a better frontal image does not undo a reading. A replaced image does."""
    still_there = Exists(Image.objects.filter(study=OuterRef("study"), digest=OuterRef("source_digest")))
    return rows.alias(report=report_digest(), frontal=frontal_digest()).filter(
        Q(label_set__source=Source.REPORT) & ~Q(source_digest=F("report"))
        | Q(label_set__source=Source.MODEL) & ~Q(source_digest=F("frontal"))
        | Q(label_set__source=Source.IMAGE) & ~still_there
    )


def _read_again(label_set: LabelSet, rows: QuerySet[StudyLabels]) -> None:
    reports = list(Report.objects.filter(study__in=rows.values("study")).values_list("study", "text"))
    rows.delete()
    put_rows(label_set, label_reports(reports, labeler_named("rules"), label_set.section))

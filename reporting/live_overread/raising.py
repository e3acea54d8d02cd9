"""Setting each final report that arrives against the scores of its image."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from inference.best_scores import BestScores
from inference.detectors.stored import best_detector
from inference.drafts import draft_studies
from inference.models import Activation, active_model
from jobs.running import RunningJob
from reporting.live_overread.models import Overread, OverreadQueue, OverreadState
from reporting.review.job_kinds import detect_if_possible
from studies.findings import STATING
from studies.findings.store import site_vocabulary
from studies.labelers.rules import read_report
from studies.models import Conflict, Dataset, ReportVersion, Study

REPORTS_PER_TURN = 100


def unchecked(queue: OverreadQueue) -> QuerySet[ReportVersion]:
    """Those that came by HL7 or for a study on the worklist. An imported archive has `overread` instead."""
    versions = ReportVersion.objects.filter(pk__gt=queue.checked_until, study__dataset=queue.pk)
    is_live = Q(source=ReportVersion.Source.HL7) | Q(received__gt=F("study__review__arrived"))
    recent = versions.filter(is_live, received__gt=timezone.now() - timedelta(days=7))
    return recent.exclude(status=ReportVersion.Status.PRELIMINARY)


def queues_with_news() -> list[OverreadQueue]:
    found = []
    for dataset in Dataset.objects.filter(pk__in=Activation.objects.filter(undone=None).values("dataset")):
        queue, _ = OverreadQueue.objects.get_or_create(dataset=dataset)
        later = ReportVersion.objects.filter(pk__gt=queue.checked_until, study__dataset=dataset)
        if last := later.aggregate(last=Max("pk"))["last"]:
            if unchecked(queue).exists():
                found.append(queue)
            else:
                OverreadQueue.objects.filter(pk=queue.pk, checked_until__lt=last).update(checked_until=last)
    return found


def check_reports(job: RunningJob, queue: OverreadQueue) -> int:
    """Returns how many overreads it raised. A report that came with its images has them scored first."""
    versions = list(unchecked(queue).order_by("pk")[:REPORTS_PER_TURN])
    dataset, authors = queue.dataset, {version.study_id: version.author for version in versions}
    studies, model = Study.objects.filter(pk__in=authors).with_frontal().with_report(), active_model(dataset)
    if detector := best_detector(dataset):
        detect_if_possible(job, detector, studies)
    best = BestScores(detector, model)
    if model and (
        own := [finding for finding, (first, *_) in best.ranked.items() if first.detector != detector or not detector]
    ):
        draft_studies(job, model, studies, own, drafts=False)
    scores, vocabulary, likely, compared = best.of(list(authors)), site_vocabulary(), [], 0
    disputed = Conflict.objects.disputing(list(studies))
    for study in studies.filter(pk__in=scores.keys() - disputed.keys()).select_related("report"):
        if (read := read_report(study.report.text, vocabulary=vocabulary)).unread:
            continue
        stated, compared = [finding for finding, label in read.labels.items() if label in STATING], compared + 1
        earlier = Overread.objects.filter(study=study)
        earlier.filter(state=OverreadState.WAITING, finding__in=stated).update(state=OverreadState.CORRECTED)
        settled = {*stated, *earlier.values_list("finding", flat=True)}
        likely += [
            Overread(
                study=study,
                finding=finding,
                probability=each.probability,
                scorer=each.score.whose,
                urgent=vocabulary[finding].is_urgent(each.subtype.grade),
                author=authors[study.pk],
            )
            for finding, each in scores[study.pk].items()
            if each.passes and finding not in settled
        ]
    return _store(queue, likely, max((version.pk for version in versions), default=0), compared)


@transaction.atomic
def _store(queue: OverreadQueue, likely: list[Overread], last_version: int, compared: int) -> int:
    rows = OverreadQueue.objects.filter(pk=queue.pk, checked_until__lt=last_version)
    if not rows.update(checked_until=last_version, reports=F("reports") + compared):
        return 0  # Another turn was quicker.
    today = Overread.objects.filter(study__dataset=queue.pk, raised__gt=timezone.now() - timedelta(days=1))
    room = queue.per_day - today.filter(urgent=False).exclude(state=OverreadState.CAPPED).count()
    for each in sorted(likely, key=lambda each: -each.probability):
        each.state = OverreadState.WAITING if each.urgent or room > 0 else OverreadState.CAPPED
        room -= not each.urgent
    Overread.objects.bulk_create(likely, ignore_conflicts=True)
    return sum(each.state == OverreadState.WAITING for each in likely)

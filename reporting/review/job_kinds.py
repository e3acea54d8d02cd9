"""Keeping the worklist in step with the vocabulary, the labeler and the scores."""

import traceback
from functools import cache

from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet

from errors import known_cause
from inference.best_scores import BestScores
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector
from inference.detectors.stored import best_detector
from jobs.kinds import job_kind
from jobs.models import Queue, Result
from jobs.running import RunningJob
from reporting.review.models import TRIAGE_FIELDS, UNSIGNED, Review
from reporting.review.urgency import triage_version
from storage.batching import batches
from studies.datasets.models import StudyQuerySet
from studies.findings import Vocabulary
from studies.findings.store import site_vocabulary
from studies.models import Dataset

REVIEWS_PER_BATCH = 200


@job_kind("rank_worklist")
def rank_again(job: RunningJob) -> Result:
    """Those that wait for a report come first."""
    if any(_unscored(dataset, each).exists() for dataset, each in _waiting_with_detectors()):
        job.stage(score_worklist.plan("Score the waiting studies"))
    vocabulary, scores_for = site_vocabulary(), cache(BestScores.at_hand)
    due = ranked_by_older_rules(vocabulary).order_by("pk").values_list("pk", flat=True)
    ids = [*due.filter(UNSIGNED), *due.exclude(UNSIGNED)]
    for batch in batches(job.track("Reading reports", ids, len(ids)), REVIEWS_PER_BATCH):
        reviews = list(
            Review.objects.filter(pk__in=batch).select_related("dataset", "draft__model", "study__signed_report")
        )
        for review in reviews:
            text = review.study.signed_report if review.is_signed else review.draft
            sections = (text.findings, text.impression) if text else ("", "")
            review.rank_by(*sections, vocabulary, scores_for(review.dataset, review.model))
        with transaction.atomic():
            for review in reviews:
                # One that was signed or drafted meanwhile has been ranked by its new text.
                unchanged = Review.objects.filter(pk=review.pk, status=review.status, draft=review.draft_id)
                unchanged.update(**{name: getattr(review, name) for name in TRIAGE_FIELDS})
    return {"reviews": len(ids), "summary": f"Ranked {len(ids):,} studies again."}


@job_kind("score_worklist", Queue.GPU)
def score_worklist(job: RunningJob) -> Result:
    """A new detector has not seen the studies that were drafted before it."""
    for dataset, detector in _waiting_with_detectors():
        detect_if_possible(job, detector, _unscored(dataset, detector))
    return {"summary": "The waiting studies have their scores."}


def detect_if_possible(job: RunningJob, detector: Detector, studies: StudyQuerySet) -> None:
    """A study is reported without its scores sooner than not at all."""
    try:
        detect_studies(job, detector, studies)
    except DatabaseError:
        raise
    except Exception as error:
        job.log(traceback.format_exc())
        cause = known_cause(error) or "The job's log has the cause."
        job.note(f"The detector {detector} failed, so urgency and suggestions go without its scores. {cause}")


def _waiting_with_detectors() -> list[tuple[Dataset, Detector]]:
    datasets = (each for each in Dataset.objects.all() if each.reviews.filter(UNSIGNED).exists())
    return [(dataset, detector) for dataset in datasets if (detector := best_detector(dataset))]


def _unscored(dataset: Dataset, detector: Detector) -> StudyQuerySet:
    waiting = dataset.studies.all().with_frontal().filter(pk__in=dataset.reviews.filter(UNSIGNED).values("study"))
    return waiting.exclude(pk__in=detector.detections.current().values("study"))


def ranked_by_older_rules(vocabulary: Vocabulary) -> QuerySet[Review]:
    """Ranges, which an index can answer where it could not answer "is neither"."""
    signed, waiting = triage_version(vocabulary), triage_version(vocabulary, by_scores=True)
    low, high = sorted((signed, waiting))
    other = Q(ranked_by__gt="", ranked_by__lt=low) | Q(ranked_by__gt=low, ranked_by__lt=high) | Q(ranked_by__gt=high)
    return Review.objects.filter(other)

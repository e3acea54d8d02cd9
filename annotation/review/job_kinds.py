"""Keeping the worklist in step with the vocabulary and the labeler."""

from django.db import transaction
from django.db.models import Q, QuerySet

from annotation.review.models import TRIAGE_FIELDS, UNSIGNED, Review
from annotation.review.urgency import triage_version
from jobs.batching import batches
from jobs.kinds import Result, job_kind
from jobs.lifecycle import create_unless_active
from jobs.running import RunningJob
from jobs.schedule import every
from studies.findings import Vocabulary
from studies.findings.store import site_vocabulary

REVIEWS_PER_BATCH = 200


@every(10)
def rank_again_when_due() -> None:
    if _out_of_date(site_vocabulary()).exists():
        create_unless_active(rank_again.plan("Rank the worklist again"))


@job_kind("rank_worklist")
def rank_again(job: RunningJob) -> Result:
    """Those that wait for a report come first."""
    vocabulary = site_vocabulary()
    due = _out_of_date(vocabulary).order_by("pk").values_list("pk", flat=True)
    ids = [*due.filter(UNSIGNED), *due.exclude(UNSIGNED)]
    for batch in batches(job.track("Reading reports", ids, len(ids)), REVIEWS_PER_BATCH):
        reviews = list(Review.objects.filter(pk__in=batch).select_related("draft", "study__signed_report"))
        for review in reviews:
            if text := review.study.signed_report if review.is_signed else review.draft:
                review.rank_by(text.findings, text.impression, vocabulary)
            else:
                review.rank_by("", "", vocabulary)
        with transaction.atomic():
            for review in reviews:
                # One that was signed or drafted meanwhile has been ranked by its new text.
                unchanged = Review.objects.filter(pk=review.pk, status=review.status, draft=review.draft_id)
                unchanged.update(**{name: getattr(review, name) for name in TRIAGE_FIELDS})
    return {"reviews": len(ids), "summary": f"Ranked {len(ids):,} studies again."}


def _out_of_date(vocabulary: Vocabulary) -> QuerySet[Review]:
    """Two ranges, which an index can answer where it could not answer "is not"."""
    current = triage_version(vocabulary)
    return Review.objects.filter(Q(ranked_by__gt="", ranked_by__lt=current) | Q(ranked_by__gt=current))

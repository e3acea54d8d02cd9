"""Putting a study on the worklist."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet

from inference.best_scores import BestScores
from inference.models import Draft
from reporting.review.editing import as_typed, replace_text
from reporting.review.models import UNSIGNED, NoDraft, Priority, Review, Status
from studies.derived import frontal_digest
from studies.models import Image, Study


def awaiting_new_draft(reviews: QuerySet[Review]) -> QuerySet[Review]:
    """Those whose draft is of another input or of other operating points, and that nobody has worked on."""
    same_image = Q(draft__image_digest="") | Q(draft__image_digest=F("present"))
    current = same_image & Q(draft__guidance=F("draft__model__guidance"), draft__extra_changed=False)
    as_written = {"findings": F("draft__findings"), "impression": F("draft__impression"), "decisions": None}
    return reviews.alias(present=frontal_digest()).filter(~current, status=Status.DRAFTED, **as_written)


@transaction.atomic
def enlist(study: Study, draft: Draft | None = None, no_draft: str = "", detail: str = "") -> Review:
    """With its draft, or with the reason why it has none. Safe to call again.

    A draft that comes late is still taken, unless somebody has begun to report the study by hand. An outdated draft
    gives way unless somebody has worked on it. A page that still shows it can then neither save nor sign.
    """
    if draft and not (draft.findings or draft.impression):
        no_draft, detail, draft = NoDraft.EMPTY, str(draft.model), None
    review, is_new = Review.objects.select_for_update().get_or_create(
        study=study, defaults={"dataset_id": study.dataset_id, "status": Status.BY_HAND}
    )
    if not is_new and awaiting_new_draft(Review.objects.filter(pk=review.pk)).exists():
        review.status, review.draft, review.seen_image = Status.BY_HAND, None, None
        replace_text(review, "", "")
    elif review.status != Status.BY_HAND or review.findings or review.impression or (draft and review.holder):
        return review
    review.no_draft, review.detail = ("", "") if draft else (no_draft, detail)
    if draft:
        review.status, review.draft, review.seen_image_id = Status.DRAFTED, draft, study.frontal_image_id
        review.findings, review.impression = map(as_typed, (draft.findings, draft.impression))
        review.rank_by(draft.findings, draft.impression)
        if not is_new:
            review.version, review.tab = review.version + 1, ""
    elif (scores := BestScores.at_hand(study.dataset)).ranked or review.is_stat:
        review.rank_by("", "", scores=scores)
    review.last_image = last_image_of(study)
    review.save()
    return review


def last_image_of(study: Study) -> int:
    return int(study.images.aggregate(last=Max("pk"))["last"] or 0)


def follow_arrivals(study_ids: Collection[int]) -> None:
    """An order may come after the draft, and an image after the signature."""
    reviews = Review.objects.filter(study__in=study_ids)
    reviews.filter(UNSIGNED, study__attributes__priority="stat").update(priority=Priority.URGENT)
    late = Image.objects.filter(study=OuterRef("study"), pk__gt=OuterRef("last_image"))
    reviews.filter(Exists(late), status=Status.SIGNED).update(has_late_images=True)

"""Which reviews a user may see."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from accounts.models import User
from reporting.review.models import Review
from studies.access import blindings_of, datasets_for, open_study_or_404


def reviews_for(user: User) -> QuerySet[Review]:
    """Without those that the user is blinded to: even a place in the list would tell what the draft says."""
    datasets = list(datasets_for(user).values_list("pk", flat=True))
    return Review.objects.filter(dataset__in=datasets).exclude(study__in=blindings_of(user).values("study"))


def review_or_404(user: User, review_id: int) -> Review:
    review = get_object_or_404(Review, pk=review_id)
    review.study = open_study_or_404(user, review.study_id)
    return review

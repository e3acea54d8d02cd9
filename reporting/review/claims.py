"""One study is reported by one person at a time."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from reporting.review.models import UNSIGNED, Review

CLAIM_LIFE = timedelta(minutes=10)
"""Counted from the holder's last key or click on the page."""


def free_for(user: User) -> Q:
    return Q(claimant=None) | Q(claimant=user) | Q(claim_lapses__lte=timezone.now())


def claim(review: Review, user: User, take_over: bool = False) -> bool:
    """Whether the user now holds the study. The review is read afresh either way."""
    unsigned = Review.objects.filter(UNSIGNED, pk=review.pk)
    available = unsigned if take_over else unsigned.filter(free_for(user))
    claimed = available.update(claimant=user, claim_lapses=timezone.now() + CLAIM_LIFE)
    review.refresh_from_db()
    return bool(claimed)


def release(review: Review, user: User) -> None:
    Review.objects.filter(pk=review.pk, claimant=user).update(claimant=None, claim_lapses=None)


def full_name(user: User) -> str:
    return user.get_full_name() or user.username

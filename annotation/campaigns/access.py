"""Which campaigns and cases a user may open."""

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from accounts.models import User
from annotation.campaigns.answering import open_cases
from annotation.campaigns.models import Assignment, Campaign, Reader
from studies.access import blindings_of, datasets_for, datasets_read_by


def campaigns_for(user: User) -> QuerySet[Campaign]:
    return Campaign.objects.filter(dataset__in=datasets_for(user)).select_related("dataset", "parent")


def campaign_or_404(user: User, campaign_id: int, **filters: str) -> Campaign:
    return get_object_or_404(campaigns_for(user), pk=campaign_id, **filters)


def is_blinded_to(user: User, campaign: Campaign) -> bool:
    return blindings_of(user).filter(study__in=(campaign.parent or campaign).cases.values("study")).exists()


def require_unblinded(user: User, campaign: Campaign) -> None:
    """Even a count, watched as answers come in, tells a reader what the others said."""
    if is_blinded_to(user, campaign):
        raise PermissionDenied("You are a reader of these cases. This opens once you lock your answers or they close.")


def own_readers(user: User) -> QuerySet[Reader]:
    readers = Reader.objects.filter(user=user, campaign__dataset__in=datasets_read_by(user))
    return readers.select_related("user", "campaign__dataset")


def own_reader_or_404(user: User, campaign_id: int) -> Reader:
    return get_object_or_404(own_readers(user), campaign=campaign_id)


def own_assignment_or_404(user: User, assignment_id: int) -> Assignment:
    """One that is held back is not found either: that it exists would say that the user's own answer is disputed."""
    reader = get_object_or_404(own_readers(user), assignments=assignment_id)
    return get_object_or_404(open_cases(reader).select_related("case__study", "reading"), pk=assignment_id)

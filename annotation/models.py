"""Django looks for models here; each workflow keeps its own."""

from annotation.campaigns.models import Assignment, Campaign, Case, Invitation, Reader, Reading
from annotation.exchange.models import Delivery, SendOnSigning
from annotation.feedback.models import Change
from annotation.overread.models import OverreadList, Suspect
from annotation.quality_rating.models import Trial
from annotation.reader_study.models import ReaderStudy
from annotation.review.models import Addendum, Decision, Rejection, Review, SignedReport

__all__ = [
    "Addendum",
    "Assignment",
    "Campaign",
    "Case",
    "Change",
    "Decision",
    "Delivery",
    "Invitation",
    "OverreadList",
    "Reader",
    "ReaderStudy",
    "Reading",
    "Rejection",
    "Review",
    "SendOnSigning",
    "SignedReport",
    "Suspect",
    "Trial",
]

"""Django looks for models here; each workflow keeps its own."""

from annotation.campaigns.models import Assignment, Campaign, Case, Invitation, Reader, Reading
from annotation.overread.models import OverreadList, Suspect
from annotation.quality_rating.models import Trial
from annotation.reader_study.models import ReaderStudy

__all__ = [
    "Assignment",
    "Campaign",
    "Case",
    "Invitation",
    "OverreadList",
    "Reader",
    "ReaderStudy",
    "Reading",
    "Suspect",
    "Trial",
]

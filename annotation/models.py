"""Django looks for models here; each workflow keeps its own."""

from annotation.campaigns.models import Assignment, Campaign, Case, Invitation, Reader, Reading
from annotation.crossed_study.models import Aid, CrossedStudy
from annotation.draft_rating.models import DraftRating, Matchup
from annotation.overread.models import OverreadList, Suspect
from annotation.quality_rating.models import Trial
from annotation.reader_study.models import ReaderStudy, StudyQuestion

__all__ = [
    "Aid",
    "Assignment",
    "Campaign",
    "Case",
    "CrossedStudy",
    "DraftRating",
    "Invitation",
    "Matchup",
    "OverreadList",
    "Reader",
    "ReaderStudy",
    "Reading",
    "StudyQuestion",
    "Suspect",
    "Trial",
]

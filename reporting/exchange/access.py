from django.db.models import QuerySet

from accounts.models import User
from reporting.review.models import SignedReport
from studies.access import open_studies
from studies.models import Dataset


def may_take_out(user: User, dataset: Dataset) -> bool:
    """The reports of a clinical dataset name their patients, which takes the clinician's role itself."""
    return user.is_clinician or not dataset.clinical


def signed_reports_for(user: User) -> QuerySet[SignedReport]:
    return SignedReport.objects.filter(study__in=open_studies(user))

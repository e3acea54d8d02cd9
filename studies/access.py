"""What a user may see. Every page reaches datasets, studies and jobs through here."""

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.shortcuts import get_object_or_404

from accounts.models import User
from accounts.roles import Role, holds
from jobs.models import Job
from studies.datasets.models import Blinding, Dataset, Grant, Identity, Study, StudyQuerySet


def datasets_for(user: User) -> QuerySet[Dataset]:
    """Those that the user was given whole."""
    return _granted(user, whole=True)


def datasets_read_by(user: User) -> QuerySet[Dataset]:
    """Those in which the user may read the cases that are assigned to them."""
    return _granted(user)


def _granted(user: User, **conditions: bool) -> QuerySet[Dataset]:
    if not holds(user, *Role):
        return Dataset.objects.none()
    if user.is_superuser or user.has_every_dataset:
        return Dataset.objects.all()
    return Dataset.objects.filter(pk__in=Grant.objects.filter(user=user, **conditions).values("dataset"))


def dataset_or_404(user: User, dataset_id: int) -> Dataset:
    return get_object_or_404(datasets_for(user), pk=dataset_id)


def jobs_for(user: User) -> QuerySet[Job]:
    """A job goes with its dataset. One that has none is for whoever launched it."""
    if user.is_superuser:
        return Job.objects.all()
    return Job.objects.filter(
        Q(dataset_name__in=datasets_for(user).values("name")) | Q(dataset_name="", created_by=user)
    )


def blindings_of(user: User) -> QuerySet[Blinding]:
    return Blinding.objects.none() if user.is_superuser else Blinding.objects.filter(user=user)


def is_blinded_in(user: User, dataset_name: str) -> bool:
    """Then a figure that was stored for the whole dataset is withheld: it cannot leave their cases out."""
    return blindings_of(user).filter(study__dataset__name=dataset_name).exists()


def blinded_count(user: User, dataset: Dataset) -> int:
    return blindings_of(user).filter(study__dataset=dataset).values("study").distinct().count()


def viewable_studies(user: User) -> StudyQuerySet:
    """Those whose images and clinical notes the user may see: their datasets', and their cases as a reader."""
    as_reader = Grant.objects.filter(user=user, dataset__in=datasets_read_by(user), studies=OuterRef("pk"))
    return Study.objects.filter(Q(dataset__in=datasets_for(user)) | Exists(as_reader))


def open_studies(user: User) -> StudyQuerySet:
    """Those whose report, labels, drafts and pairs the user may see too: their datasets', unless they are blinded."""
    return Study.objects.filter(dataset__in=datasets_for(user)).exclude(pk__in=blindings_of(user).values("study"))


def open_study_or_404(user: User, study_id: int) -> Study:
    study = get_object_or_404(Study.objects.select_related("dataset"), pk=study_id, dataset__in=datasets_for(user))
    if blindings_of(user).filter(study=study).exists():
        raise PermissionDenied("You are a reader of this study. It opens once your answers are locked or it closes.")
    return study


def identities_for(user: User) -> QuerySet[Identity]:
    """The names and numbers behind clinical studies. They take the clinician's role itself, of administrators too."""
    if not user.is_clinician:
        return Identity.objects.none()
    return Identity.objects.filter(study__dataset__in=datasets_for(user))

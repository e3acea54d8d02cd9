"""Which studies wait for a place on the worklist, or for the draft that they came without."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from inference.models import active_model
from jobs.models import ACTIVE
from reporting.review.enlisting import awaiting_new_draft
from reporting.review.models import NoDraft, Review, Status
from studies.datasets.models import StudyQuerySet
from studies.images.laterals import LEAST_FRONTAL_SCORE
from studies.models import Dataset, Image, SourceFile, Study


def obstacle(study: Study) -> NoDraft | None:
    """Why no model is shown this study, if none is."""
    if image := study.frontal_image:
        return (
            NoDraft.LOOKS_LATERAL if image.looks_lateral else None
        )  # Until an older release's image has been examined.
    chests = study.images.filter(is_chest=True)
    if any(image.looks_lateral for image in chests):
        return NoDraft.LOOKS_LATERAL
    return NoDraft.NO_FRONTAL if chests else NoDraft.NOT_A_CHEST


def new_studies(dataset: Dataset) -> StudyQuerySet:
    """With an image, but neither a report nor a place on the worklist. A running import may still bring the report."""
    followed = Exists(dataset.imports.filter(job=OuterRef("job"), pk__gt=OuterRef("pk")))  # A pull makes several.
    running = dataset.imports.filter(~followed, job__state__in=ACTIVE)
    unfinished = SourceFile.objects.filter(run__in=running.values("pk"))
    studies = dataset.studies.filter(Exists(Image.objects.filter(study=OuterRef("pk"))), report=None, review=None)
    return studies.exclude(pk__in=unfinished.exclude(image=None).values("image__study"))


def untouched(dataset: Dataset) -> QuerySet[Review]:
    """Those without a draft that nobody has begun to report by hand."""
    reviews = dataset.reviews.filter(status=Status.BY_HAND, findings="", impression="")
    return reviews.exclude(claim_lapses__gt=timezone.now())


def draftable_now(dataset: Dataset) -> QuerySet[Review]:
    """Those whose frontal image came after their lateral, or that came before any model was active."""
    doubtful = Q(study__frontal_image__view="", study__frontal_image__frontal_score__lt=LEAST_FRONTAL_SCORE)
    waited = Q(no_draft__in=(NoDraft.NOT_A_CHEST, NoDraft.NO_FRONTAL, NoDraft.LOOKS_LATERAL))
    has_frontal_now = waited & Q(study__frontal_image__isnull=False) & ~doubtful
    return untouched(dataset).filter(Q(no_draft=NoDraft.NO_MODEL) | has_frontal_now)


def failed(dataset: Dataset, since: datetime | None = None) -> QuerySet[Review]:
    reviews = untouched(dataset).filter(no_draft=NoDraft.FAILED)
    return reviews.filter(arrived__gte=since) if since else reviews


def waiting_ids(dataset: Dataset, most: int | None = None) -> list[int]:
    """Outdated drafts first, then the newest studies, so that today's studies never wait behind a backlog."""
    ids = list(awaiting_new_draft(dataset.reviews.all()).order_by("-study").values_list("study", flat=True)[:most])
    ids += new_studies(dataset).order_by("-pk").values_list("pk", flat=True)[:most]
    if (model := active_model(dataset)) and model.backbone:
        ids += draftable_now(dataset).order_by("-study").values_list("study", flat=True)[:most]
    return ids[:most]

"""Choosing the image of a study that a model sees."""

from collections.abc import Collection

from django.db.models import Case, F, OuterRef, Subquery, Value, When
from django.db.models.functions import Coalesce

from studies.derived import announce_changes
from studies.images.laterals import LEAST_FRONTAL_SCORE
from studies.models import Image, Study

PREFERRED_VIEWS = ("PA", "AP", "frontal", "")


def choose_frontal_images(study_ids: Collection[int]) -> None:
    """Of the chests that are stated or judged to be frontal: the most original, then by view, then by its looks."""
    chests = Image.objects.filter(study=OuterRef("pk"), is_chest=True, rank__lt=Image.Rank.ANALYSIS)
    candidates = chests.filter(view__in=PREFERRED_VIEWS).exclude(view="", frontal_score__lt=LEAST_FRONTAL_SCORE)
    by_view = Case(*(When(view=view, then=place) for place, view in enumerate(PREFERRED_VIEWS)))
    best = candidates.order_by("rank", by_view, F("frontal_score").desc(nulls_last=True), "pk")
    projection = Case(When(view__in=("PA", "AP"), then="view"), default=Value(""))
    Study.objects.filter(pk__in=study_ids).update(
        frontal_image=Subquery(best.values("pk")[:1]),
        view=Coalesce(Subquery(best.values_list(projection)[:1]), Value("")),
    )
    announce_changes(study_ids)

"""Choosing the image of a study that a model sees."""

from collections.abc import Collection

import numpy as np
from django.db.models import Case, F, OuterRef, Subquery, Value, When
from django.db.models.functions import Coalesce
from PIL import Image as Pillow

from studies.derived import announce_changes
from studies.models import Image, Study

PREFERRED_VIEWS = ("PA", "AP", "frontal", "")
LEAST_FRONTAL_SCORE = 0.4
"""An image that states no view, and scores below this, gets no draft for clinicians."""


def frontal_score(pixels: np.ndarray) -> float:
    """How far the midline of the upper chest stands out from both lungs beside it. A lateral view has no such ridge."""
    small = np.asarray(Pillow.fromarray(pixels).resize((32, 32), Pillow.Resampling.BOX), dtype=float)
    across = small[7:17].mean(axis=0)
    return float((across[13:19].max() - max(across[5:13].min(), across[19:27].min())) / (small.std() + 1e-6))


def choose_frontal_images(study_ids: Collection[int]) -> None:
    """A chest in a stated frontal view; else, of those that state no view, the one that looks most like one."""
    candidates = Image.objects.filter(study=OuterRef("pk"), is_chest=True, view__in=PREFERRED_VIEWS)
    rank = Case(*(When(view=view, then=place) for place, view in enumerate(PREFERRED_VIEWS)))
    best = candidates.order_by(rank, F("frontal_score").desc(nulls_last=True), "pk")
    Study.objects.filter(pk__in=study_ids).update(
        frontal_image=Subquery(best.values("pk")[:1]),
        view=Coalesce(Subquery(best.filter(view__in=("PA", "AP")).values("view")[:1]), Value("")),
    )
    announce_changes(study_ids)

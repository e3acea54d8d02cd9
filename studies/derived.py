"""What is derived from a study records a digest of its sources, and is out of date once they have another.

An empty digest says that there was no source here to record, as for labels that came before their images.
"""

import hashlib
import json
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Self, TypeVar

from django.apps import apps
from django.db import models
from django.db.models import F, Q, Value
from django.db.models.functions import MD5, Coalesce, Concat
from django.dispatch import Signal, receiver

if TYPE_CHECKING:
    from studies.models import Study

sources_changed = Signal()
"""Its argument `studies` has their ids. Rows that pages count keep a flag, which their receivers set."""


def announce_changes(study_ids: Collection[int]) -> None:
    """Call it after writing or removing these studies' reports or images. It is harmless where nothing changed."""
    if study_ids:
        sources_changed.send(None, studies=list(study_ids))


def text_digest(text: str) -> str:
    """MD5, which both databases can compute. It only has to notice a change."""
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


# Compare with these through `alias`. Within a filter, Django would drop the rows that have no report or image.


def report_digest(study: str = "study__") -> Coalesce:
    """In SQL: the `text_digest` of the study's report as it is now."""
    return Coalesce(MD5(f"{study}report__text"), Value(""), output_field=models.CharField())


def frontal_digest(study: str = "study__") -> Coalesce:
    """In SQL: the digest of the image that a model would be shown now."""
    return Coalesce(F(f"{study}frontal_image__digest"), Value(""), output_field=models.CharField())


def study_digest(study: str = "study__") -> MD5:
    """In SQL: of both."""
    return MD5(Concat(report_digest(study), Value("/"), frontal_digest(study)))


def digest_of(rows: models.QuerySet[Any, Any]) -> str:
    """Of an ordered `values_list`, the same on either database. For what rests on many studies at once."""
    digest = hashlib.sha256()
    for row in rows.iterator():
        digest.update(json.dumps(row, sort_keys=True).encode())
    return digest.hexdigest()


def sources_digest(studies: "models.QuerySet[Study]") -> str:
    return digest_of(studies.order_by("pk").values_list("pk", "split", study_digest("")))


Output = TypeVar("Output", bound="FromImage")


class FromImageQuerySet(models.QuerySet[Output]):
    def current(self) -> Self:
        return self.alias(present=frontal_digest()).filter(Q(image_digest="") | Q(image_digest=F("present")))


class FromImage(models.Model):
    """What a model made of the frontal image of a `study`."""

    study: Any
    image_digest = models.CharField(max_length=64, blank=True, help_text="Of the image that the model was shown.")

    objects = FromImageQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def is_outdated(self) -> bool:
        frontal = self.study.frontal_image if self.image_digest else None
        return self.image_digest != (frontal.digest if frontal else "")


class FromStudy(models.Model):
    """What was made from both the report and the frontal image of a `study`."""

    source_digest = models.CharField(max_length=32, blank=True, help_text="The study's `study_digest` at the time.")
    outdated = models.BooleanField(default=False, help_text="The study has another now.")

    class Meta:
        abstract = True


def flag_outdated(rows: models.QuerySet[Any]) -> None:
    """Of a kind of `FromStudy`. Whoever stores some calls this too, in case their studies changed meanwhile."""
    rows, unchanged = rows.alias(present=study_digest()), Q(source_digest="") | Q(source_digest=F("present"))
    rows.filter(~unchanged, outdated=False).update(outdated=True)
    rows.filter(unchanged, outdated=True).update(outdated=False)


def carry_over(study_id: int, former_digest: str, digest: str) -> None:
    """After an image's file was stored again with another header: what was derived from its pixels still holds."""
    study = apps.get_model("studies", "Study").objects.filter(pk=study_id)
    for kind in apps.get_models():
        if issubclass(kind, FromImage):
            _rows_of(kind).filter(study=study_id, image_digest=former_digest).update(image_digest=digest)
        elif issubclass(kind, FromStudy):
            current = _rows_of(kind).filter(study=study_id, outdated=False).exclude(source_digest="")
            current.update(source_digest=study.values_list(study_digest("")))
    labels = apps.get_model("studies", "StudyLabels").objects
    labels.filter(study=study_id, source_digest=former_digest).update(source_digest=digest)


@receiver(sources_changed)
def _flag_every_kind(studies: list[int], **_: Any) -> None:
    for kind in apps.get_models():
        if issubclass(kind, FromStudy):
            flag_outdated(_rows_of(kind).filter(study__in=studies))


def _rows_of(kind: type[models.Model]) -> models.QuerySet[Any]:
    return kind._base_manager.all()

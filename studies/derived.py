"""What is derived from a study records a digest of its sources, and is out of date once they have another.

An empty digest says that there was no source here to record, as for labels that came before their images.
"""

import hashlib
from collections.abc import Collection
from typing import Self, TypeVar

from django.db import models
from django.db.models import F, Q, Value
from django.db.models.functions import MD5, Coalesce
from django.dispatch import Signal

sources_changed = Signal()
"""Its argument `studies` has their ids. Rows that pages count keep a flag, which their receivers set."""


def announce_changes(study_ids: Collection[int]) -> None:
    """Call it after writing or removing these studies' reports or images. It is harmless where nothing changed."""
    if study_ids:
        sources_changed.send(None, studies=list(study_ids))


def text_digest(text: str) -> str:
    """MD5, which both databases can compute. It only has to notice a change."""
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def report_digest(study: str = "study__") -> Coalesce:
    """In SQL: the `text_digest` of the study's report as it is now."""
    return Coalesce(MD5(f"{study}report__text"), Value(""), output_field=models.CharField())


def frontal_digest(study: str = "study__") -> Coalesce:
    """In SQL: the digest of the image that a model would be shown now."""
    return Coalesce(F(f"{study}frontal_image__digest"), Value(""), output_field=models.CharField())


Output = TypeVar("Output", bound="FromImage")


class FromImageQuerySet(models.QuerySet[Output]):
    def current(self) -> Self:
        return self.filter(image_digest__in=(Value(""), frontal_digest()))

    def outdated(self) -> Self:
        return self.filter(~Q(image_digest__in=(Value(""), frontal_digest())))


class FromImage(models.Model):
    """What a model made of the frontal image of a `study`."""

    image_digest = models.CharField(max_length=64, blank=True, help_text="Of the image that the model was shown.")

    objects = FromImageQuerySet.as_manager()

    class Meta:
        abstract = True

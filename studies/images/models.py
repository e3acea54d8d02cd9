from pathlib import Path

from django.conf import settings
from django.db import models

from studies.images.laterals import LEAST_FRONTAL_SCORE


class Image(models.Model):
    class Rank(models.IntegerChoices):
        """Among a study's frontal images, the lowest is the one that a model sees."""

        ORIGINAL = 0, "Original, for presentation"
        DERIVED = 1, "Derived from the original"
        SECONDARY = 2, "A capture, or processed after the examination"
        FOR_PROCESSING = 3, "For processing"
        COLOUR = 4, "A capture in colour"
        ANALYSIS = 5, "Another product's result, which no model sees"

    study = models.ForeignKey("Study", models.CASCADE, related_name="images")
    key = models.CharField(max_length=255, db_index=True)
    location = models.TextField(help_text="Relative to the file store, or absolute for a file indexed where it lies.")
    digest = models.CharField(max_length=64, db_index=True, help_text="SHA-256 of the content; caches are keyed by it.")
    pixel_digest = models.CharField(
        max_length=64,
        blank=True,
        db_index=True,
        help_text="Of the decoded pixels, whatever file holds them. Empty until an older release's image is examined.",
    )
    view = models.CharField(max_length=10, blank=True, help_text="PA, AP, frontal or lateral, where known.")
    is_chest = models.BooleanField(default=True)
    rank = models.PositiveSmallIntegerField(choices=Rank, default=Rank.ORIGINAL)
    frontal_score = models.FloatField(null=True, blank=True, help_text="Where no view is stated: how frontal it looks.")
    checked = models.CharField(max_length=64, blank=True, help_text="The state of its file when last found readable.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="one_image_per_key")]

    @property
    def path(self) -> Path:
        return settings.FILE_STORE / self.location

    @property
    def looks_lateral(self) -> bool:
        return not self.view and self.frontal_score is not None and self.frontal_score < LEAST_FRONTAL_SCORE

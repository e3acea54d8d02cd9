from django.conf import settings
from django.db import models
from django.urls import reverse

from studies.datasets.models import Dataset
from studies.images.models import Image


class Import(models.Model):
    """One person's import of one source, however often it ran. Its paths may name patients, so only they see it."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="imports")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Or a command."
    )
    source = models.TextField()
    folder = models.TextField(blank=True, help_text="What its files' paths are relative to.")
    layout = models.CharField(max_length=100)
    arguments = models.JSONField(default=dict, help_text="Of its latest job, to run it again.")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, blank=True, related_name="+")
    key_fingerprint = models.CharField(max_length=20, help_text="Of the key behind its pseudonyms.")
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated"]

    def get_absolute_url(self) -> str:
        return reverse("importing:import", args=[self.pk])


class FileOutcome(models.TextChoices):
    IMPORTED = "imported"
    SKIPPED = "skipped"
    HELD = "held"
    REJECTED = "rejected"


class SourceFile(models.Model):
    """What became of an image, or why a file or a table's row was left out."""

    run = models.ForeignKey(Import, models.CASCADE, related_name="files", db_index=False)
    path = models.TextField()
    outcome = models.CharField(max_length=10, choices=FileOutcome)
    reason = models.TextField(blank=True)
    stamp = models.CharField(
        max_length=60, blank=True, help_text="Size and time. While they hold, it is not read again."
    )
    image = models.ForeignKey(Image, models.CASCADE, null=True, blank=True, related_name="+")
    handle = models.CharField(max_length=16, blank=True, help_text="Of the patient whom it names, for an erasure.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "path"], name="one_outcome_per_path")]
        indexes = [models.Index(fields=["run", "outcome", "id"])]

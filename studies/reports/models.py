from django.db import models
from django.utils import timezone

from studies.datasets.models import Study


class ReportVersion(models.Model):
    """One text that arrived for a study. None is overwritten; `versions.py` picks what the study's `Report` holds."""

    class Status(models.TextChoices):
        PRELIMINARY = "preliminary"
        UNSTATED = "unstated", "No status"
        FINAL = "final"
        CORRECTED = "corrected"

    class Source(models.TextChoices):
        FILE = "file", "Text file"
        MANIFEST = "manifest"
        COLLECTION = "collection", "Published collection"
        SR = "sr", "DICOM SR"
        TABLE = "table", "Attached table"
        HL7 = "hl7", "HL7 message"

    study = models.ForeignKey(Study, models.CASCADE, related_name="report_versions")
    text = models.TextField()
    digest = models.CharField(
        max_length=32, blank=True, help_text="Keyed, of the text as it came, identifiers and all."
    )
    is_addendum = models.BooleanField(default=False)
    status = models.CharField(max_length=12, choices=Status, default=Status.UNSTATED)
    source = models.CharField(max_length=12, choices=Source)
    written = models.DateTimeField(
        null=True, blank=True, help_text="As its source states, shifted like the study's date."
    )
    author = models.CharField(max_length=32, blank=True, help_text="Their `author_digest`, where the source names one.")
    received = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

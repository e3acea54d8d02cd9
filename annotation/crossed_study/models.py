from typing import ClassVar

from django.db import models

from annotation.campaigns.models import Campaign, Case

WITH, WITHOUT = "with", "without"
"""The model. Each study is two cases, whose `stratum` is one of these."""


class CrossedStudy(Campaign):
    """It makes no label set: its readers have seen drafts."""

    findings = models.JSONField()
    model_name = models.CharField(max_length=255)
    reference_name = models.TextField()
    washout_days = models.PositiveSmallIntegerField()

    objects: ClassVar[models.Manager["CrossedStudy"]] = models.Manager()  # type: ignore[assignment]

    class Meta:
        verbose_name_plural = "crossed studies"


class Aid(models.Model):
    """What the model offered for a case when the study opened, so that every reader is shown the same."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="aid")
    draft = models.TextField(blank=True)
    stated = models.JSONField(help_text="The findings that the draft states.")
    heat_maps = models.JSONField()

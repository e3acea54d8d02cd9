from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from studies.models import Dataset, Study


class OverreadQueue(models.Model):
    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="overread_queue")
    per_day = models.PositiveIntegerField(default=10, help_text="In any 24 hours. Urgent findings are never capped.")
    checked_until = models.BigIntegerField(default=0, help_text="The id of the last report version that was looked at.")
    reports = models.PositiveIntegerField(default=0, help_text="How many were compared with their image's scores.")

    def get_absolute_url(self) -> str:
        return reverse("live_overread:yields", args=[self.pk])


class OverreadState(models.TextChoices):
    WAITING = "waiting"
    AGREED = "agreed", "Agree: it is there, and matters"
    DISAGREED = "disagreed", "Disagree: it is not there"
    NOT_SIGNIFICANT = "not_significant", "It is there, but not significant"
    CAPPED = "capped", "Over the cap"
    CORRECTED = "corrected", "A later report states it"


VERDICTS = (OverreadState.AGREED, OverreadState.DISAGREED, OverreadState.NOT_SIGNIFICANT)


class Overread(models.Model):
    """A finding that passes its operating point, and that a final report does not state."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="overreads")
    finding = models.CharField(max_length=40)
    probability = models.FloatField()
    scorer = models.TextField(help_text="The detector or model, in words.")
    urgent = models.BooleanField(default=False)
    author = models.CharField(max_length=32, blank=True, help_text="As the report's version has them.")
    state = models.CharField(max_length=16, choices=OverreadState, db_index=True)
    raised = models.DateTimeField(default=timezone.now)
    reader = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    decided = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "finding"], name="one_overread_per_finding")]

    def get_absolute_url(self) -> str:
        return reverse("live_overread:overread", args=[self.pk])

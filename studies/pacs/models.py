from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from studies.datasets.models import Dataset


class Receipt(models.Model):
    """What a dataset has had of a study in the PACS, so that a later pull fetches only what is new."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="receipts")
    study_key = models.CharField(max_length=255)
    patient_key = models.CharField(max_length=255)
    listed = models.PositiveIntegerField(null=True, help_text="How many instances it had. Empty if any is still owed.")
    instances = models.JSONField(default=list, help_text="The pseudonyms of those that were fetched.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "study_key"], name="one_receipt_per_study")]


class Schedule(models.Model):
    """A dataset's standing order for the PACS's new studies."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="pull_schedule")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    minutes = models.PositiveIntegerField(help_text="Between two turns.")
    search = models.JSONField(help_text="Its modalities and description.")
    since = models.DateField(help_text="The first day to look at. It moves on with each turn that leaves nothing.")
    next_turn = models.DateTimeField(default=timezone.now)
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+", help_text="The latest turn.")

    @property
    def interval(self) -> timedelta:
        return timedelta(minutes=self.minutes)

from django.conf import settings
from django.db import models
from django.utils import timezone

from reporting.review.models import Addendum, SignedReport
from studies.models import Dataset


class Delivery(models.Model):
    """One version of a signed report on its way to the PACS: as it was signed, or with an addendum."""

    report = models.ForeignKey(SignedReport, models.CASCADE, related_name="deliveries")
    addendum = models.OneToOneField(Addendum, models.CASCADE, null=True, related_name="delivery")
    sender = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    next_try = models.DateTimeField(null=True, default=timezone.now, help_text="Empty once it is stored or given up.")
    tries = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    stored = models.DateTimeField(null=True)

    class Meta:
        db_table = "annotation_delivery"
        ordering = ["pk"]
        verbose_name_plural = "deliveries"
        constraints = [
            models.UniqueConstraint(fields=["report"], condition=models.Q(addendum=None), name="one_first_delivery")
        ]
        indexes = [models.Index(fields=["next_try"], condition=models.Q(next_try__isnull=False), name="deliveries_due")]


class SendOnSigning(models.Model):
    """While this row stands, each report that is signed in the dataset goes to the PACS."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="+")

    class Meta:
        db_table = "annotation_sendonsigning"

from django.conf import settings
from django.db import models
from django.utils import timezone

from reporting.review.models import Addendum, SignedReport
from studies.models import Dataset


class Destination(models.TextChoices):
    PACS = "pacs", "PACS"
    RIS = "ris", "RIS"


class Delivery(models.Model):
    """One version of a signed report on its way to one destination: as it was signed, or with an addendum."""

    report = models.ForeignKey(SignedReport, models.CASCADE, related_name="deliveries")
    addendum = models.ForeignKey(Addendum, models.CASCADE, null=True, related_name="deliveries")
    destination = models.CharField(max_length=4, choices=Destination, default=Destination.PACS)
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
            models.UniqueConstraint(
                fields=["report", "destination"], condition=models.Q(addendum=None), name="one_first_delivery_each"
            ),
            models.UniqueConstraint(fields=["addendum", "destination"], name="one_delivery_per_addendum"),
        ]
        indexes = [models.Index(fields=["next_try"], condition=models.Q(next_try__isnull=False), name="deliveries_due")]


class SendOnSigning(models.Model):
    """While this row stands, each report that is signed in the dataset is sent."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="+")

    class Meta:
        db_table = "annotation_sendonsigning"

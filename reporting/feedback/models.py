from django.db import models

from reporting.review.models import SignedReport


class Change(models.Model):
    """A finding that a signed report, with its addenda, states and its draft did not, or the reverse."""

    report = models.ForeignKey(SignedReport, models.CASCADE, related_name="changes")
    finding = models.CharField(max_length=40)
    added = models.BooleanField()

    class Meta:
        db_table = "annotation_change"
        constraints = [models.UniqueConstraint(fields=["report", "finding"], name="one_change_per_finding")]

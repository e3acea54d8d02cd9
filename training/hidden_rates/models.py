from django.db import models

from inference.detectors.models import Detector
from inference.models import ReportModel
from studies.models import LabelSet

SIGNIFICANCE = 0.05


class RateSource(models.TextChoices):
    BBE = "bbe", "From the images (BBE)"
    RADIOLOGISTS = "radiologists", "From radiologists"
    TYPED = "typed", "Typed in"


class HiddenRate(models.Model):
    """The latest estimate from one source. A run keeps its own copy of the rates that it trained with."""

    label_set = models.ForeignKey(LabelSet, models.CASCADE, related_name="hidden_rates", help_text="Of the reports.")
    subtype = models.CharField(max_length=60)
    source = models.CharField(max_length=12, choices=RateSource)
    reference = models.ForeignKey(LabelSet, models.CASCADE, null=True, related_name="+")
    model = models.ForeignKey(ReportModel, models.SET_NULL, null=True, related_name="+", help_text="Its encoder.")
    detector = models.ForeignKey(
        Detector, models.SET_NULL, null=True, related_name="+", help_text="Whose scores it rests on."
    )
    stratify_by = models.CharField(max_length=255, blank=True)
    stratum = models.TextField(blank=True, help_text="Empty for all studies.")
    band = models.JSONField(
        null=True, help_text="Of a band of score: its finding's `cuts`, and its `multiple` under SCAR."
    )
    uncertain_is_stated = models.BooleanField(default=True)
    rate = models.JSONField(help_text="An Estimate.")
    auc = models.JSONField(null=True, help_text="Of BBE's classifier: an Estimate.")
    basis = models.TextField(blank=True, help_text="The counts behind it, in words.")
    doubt = models.TextField(blank=True, help_text="Why the data do not support it. Empty where they do.")
    sources = models.CharField(max_length=64, blank=True, help_text="The `labels_digest` that it was computed from.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]


class ScarCheck(models.Model):
    label_set = models.ForeignKey(LabelSet, models.CASCADE, related_name="scar_checks", help_text="Of the reports.")
    reference = models.ForeignKey(LabelSet, models.CASCADE, related_name="+")
    model = models.ForeignKey(ReportModel, models.SET_NULL, null=True, related_name="+", help_text="Its encoder.")
    detector = models.ForeignKey(
        Detector, models.SET_NULL, null=True, related_name="+", help_text="Whose scores it rests on."
    )
    finding = models.CharField(max_length=40)
    labeled = models.PositiveIntegerField()
    hidden = models.PositiveIntegerField()
    mmd2 = models.FloatField(null=True)
    p_value = models.FloatField(null=True, help_text="Empty where there are too few positives to test.")
    sources = models.CharField(max_length=64, blank=True, help_text="The `labels_digest` that it was computed from.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["label_set", "reference", "finding"], name="one_scar_check_per_finding")
        ]

    @property
    def fails(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE

    @property
    def verdict(self) -> str:
        if self.p_value is None:
            return "There are too few stated or hidden positives to compare. Have more studies read."
        if self.fails:
            return (
                "The cases that reports leave out look different from those that they state, so the correction may "
                "not help. In the PU-DPO paper cardiomegaly failed this check, and there it did not help. "
                "Take hidden rates from these radiologists by band of score instead."
            )
        return (
            "No difference was found between the cases that reports state and those that they leave out, as PU-DPO "
            "assumes. That is no proof: a small sample can miss one."
        )

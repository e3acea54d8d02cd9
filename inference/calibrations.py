import math
from collections.abc import Mapping

from django.db import models

from studies.findings import Subtype
from studies.models import Dataset


class BaseCalibration(models.Model):
    """How a score for a finding becomes a probability, and whether validation showed it any skill."""

    finding = models.CharField(max_length=40)
    slope = models.FloatField(default=0)
    intercept = models.FloatField(default=0)
    threshold = models.FloatField(default=1, help_text="The probability above which the finding is suggested.")
    specificity = models.FloatField(default=0.9, help_text="That the threshold was set for.")
    skilled = models.BooleanField(default=False, help_text="Without evidence of skill nothing is suggested.")
    evidence = models.JSONField(default=dict, help_text="AUC, sensitivity, counts, and the doubt if there is no skill.")
    omission_rate = models.FloatField(null=True, blank=True, help_text="Of the reports, by an image reference.")
    reference = models.TextField(blank=True, help_text="The labels that it was fitted to, in words.")
    against_reports = models.BooleanField(default=False, help_text="They omit findings, so probabilities run low.")
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, blank=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def probability(self, score: float) -> float:
        """σ(slope·score + intercept), in a form that cannot overflow."""
        return (1 + math.tanh((self.slope * score + self.intercept) / 2)) / 2

    def passes(self, score: float) -> bool:
        return self.probability(score) > self.threshold

    @property
    def qualifiers(self) -> list[str]:
        """Of "grade" and "side", those that validation showed skill for."""
        return list(self.evidence.get("qualifiers", ()))

    def subtype(self, guesses: Mapping[str, str]) -> Subtype:
        """As much of a detector's guess as it has shown skill for."""
        guess = Subtype.parse(guesses.get(self.finding, self.finding))
        return Subtype(self.finding, **{name: getattr(guess, name) for name in self.qualifiers})

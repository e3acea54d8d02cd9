from typing import ClassVar

from django.db import models

from annotation.campaigns.models import Campaign, Case

ORIGINAL = "the original report"


class DraftRating(Campaign):
    sources = models.JSONField(help_text="The names of the two models, or of one and `ORIGINAL`.")
    missing_scorers = models.JSONField(default=dict, help_text="{metric: why it is missing}")

    objects: ClassVar[models.Manager["DraftRating"]] = models.Manager()  # type: ignore[assignment]


class Matchup(models.Model):
    """The two reports of a case, as they were when the rating opened. Each list is in the order of the sources."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="matchup")
    sentences = models.JSONField()
    reference = models.TextField(blank=True, help_text="The original, in the same form.")
    scores = models.JSONField(default=list, help_text="For each source, {automatic metric: its value}.")
    swapped = models.BooleanField(help_text="Whether the second source is shown as A.")

    def letter_of(self, source: int) -> str:
        return "ab"[source != self.swapped]

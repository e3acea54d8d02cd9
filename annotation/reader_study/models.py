from typing import ClassVar

from django.db import models

from annotation.campaigns.models import Campaign
from studies.models import LabelSet
from studies.splits import Split


class Judged(models.TextChoices):
    IMAGE = "image", "The image"
    TEXT = "text", "The report's text"


class Purpose(models.TextChoices):
    BOTH = "both", "Both: samples every split"
    HIDDEN_RATES = "hidden-rates", "Hidden rates: samples train and validation"
    EVALUATION = "evaluation", "Evaluation: samples test"
    OVERREAD = "overread", "The top of an overread list: a chosen sample, which feeds no hidden rate"


SPLITS_SAMPLED = {
    Purpose.BOTH: (Split.TRAIN, Split.VALIDATION, Split.TEST),
    Purpose.HIDDEN_RATES: (Split.TRAIN, Split.VALIDATION),
    Purpose.EVALUATION: (Split.TEST,),
}
SAMPLED_PURPOSES = {purpose.value: purpose.label for purpose in SPLITS_SAMPLED}


class ReaderStudy(Campaign):
    findings = models.JSONField()
    judged = models.CharField(max_length=10, choices=Judged)
    purpose = models.CharField(max_length=20, choices=Purpose)
    report_labels = models.ForeignKey(
        LabelSet, models.SET_NULL, null=True, related_name="+", help_text="Those that its strata were drawn by."
    )
    populations = models.JSONField(help_text="{stratum: how many studies its cases were drawn from}")
    fewest_readings = models.PositiveSmallIntegerField(help_text="A reader with fewer does not count.")

    objects: ClassVar[models.Manager["ReaderStudy"]] = models.Manager()  # type: ignore[assignment]

    class Meta:
        verbose_name_plural = "reader studies"

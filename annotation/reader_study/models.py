from typing import ClassVar

from django.db import models

from annotation.campaigns.models import Campaign
from annotation.campaigns.questions import Form, Question
from errors import UserError
from studies.models import LabelSet
from studies.splits import Split

OWN_FORMS = (Form.CHOICE, Form.NUMBER, Form.TEXT)


class Judged(models.TextChoices):
    IMAGE = "image", "The image"
    TEXT = "text", "The report's text"


class Purpose(models.TextChoices):
    BOTH = "both", "Both: samples every split"
    HIDDEN_RATES = "hidden-rates", "Hidden rates: samples train and validation"
    EVALUATION = "evaluation", "Evaluation: samples test"
    TEACH = "teach", "To teach: the training studies on which the detector and the report disagree most"
    MEASURE = "measure", "To measure the first finding's hidden rate, in waves that the detector guides"
    OVERREAD = "overread", "The top of an overread list: a chosen sample, which feeds no hidden rate"


SPLITS_SAMPLED = {
    Purpose.BOTH: (Split.TRAIN, Split.VALIDATION, Split.TEST),
    Purpose.HIDDEN_RATES: (Split.TRAIN, Split.VALIDATION),
    Purpose.EVALUATION: (Split.TEST,),
    Purpose.TEACH: (Split.TRAIN,),
    Purpose.MEASURE: (Split.TRAIN, Split.VALIDATION),
}
CHOSEN_PURPOSES = (Purpose.TEACH, Purpose.OVERREAD)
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
    asks_side = models.BooleanField(default=False)
    pass_mark = models.FloatField(default=0, help_text="The share of the practice cases' answers that must be right.")
    waves = models.JSONField(null=True, help_text="In a study to measure, its `WavePlan`.")

    objects: ClassVar[models.Manager["ReaderStudy"]] = models.Manager()  # type: ignore[assignment]

    class Meta:
        verbose_name_plural = "reader studies"


class StudyQuestion(models.Model):
    """One that a study asks beside its findings."""

    reader_study = models.ForeignKey(ReaderStudy, models.CASCADE, related_name="own_questions")
    form = models.CharField(max_length=10, choices=[(each.value, each.value) for each in OWN_FORMS])
    text = models.CharField(max_length=200)
    choices = models.JSONField(default=list)
    required = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    @classmethod
    def parse(cls, line: str) -> "StudyQuestion":
        """From `choice: Image quality | good | poor`, `number: Largest nodule in mm` or `text!: Remarks`."""
        head, _, rest = line.partition(":")
        form, (text, *choices) = head.strip().lower().removesuffix("!"), map(str.strip, rest.split("|"))
        if form not in OWN_FORMS or not 0 < len(text) <= 200 or not line.isprintable():
            raise UserError(
                f"{line[:60]!r} is no question. Start with choice:, number: or text:, and keep to 200 letters."
            )
        if len(set(choices) - {""}) != len(choices) or len(choices) not in (
            range(2, 10) if form == Form.CHOICE else [0]
        ):
            raise UserError(
                f"“{text}”: a choice has 2 to 9 different answers, each after a |, and nothing else has any."
            )
        return cls(form=form, text=text, choices=choices, required=head.strip().endswith("!"))

    @property
    def name(self) -> str:
        return f"own-{self.pk}"

    def as_question(self) -> Question:
        choices = {each: each for each in self.choices}
        return Question(self.name, self.text, choices, self.required, given_as=Form(self.form))

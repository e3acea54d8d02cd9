from collections.abc import Sequence
from typing import Any

from django.db import models
from django.dispatch import receiver
from django.urls import reverse
from django.utils.http import urlencode

from inference.guidance.points import guidance_changed
from inference.models import ReportModel
from studies.derived import FromStudy
from studies.findings import CHEXPERT_FINDINGS
from studies.models import Dataset, Study


class Section(models.TextChoices):
    REPORT = "report", "Whole report"
    FINDINGS = "findings"
    IMPRESSION = "impression"


class Evaluation(models.Model):
    """Some models' drafts for some studies, labelled and scored. Figures are computed from these when asked for."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="evaluations")
    split = models.CharField(max_length=10)
    limit = models.PositiveIntegerField(null=True, blank=True)
    studies: "models.ManyToManyField[Study, EvaluatedStudy]" = models.ManyToManyField(
        Study, related_name="evaluations", through="EvaluatedStudy"
    )
    labelers = models.JSONField(default=dict, help_text="{name: version} of those that have read every text.")
    findings_read = models.JSONField(default=dict, help_text="{labeler: the findings that it looked for}")
    missing_scorers = models.JSONField(default=dict, help_text="{metric: why it is missing, and how to get it}")
    named_scorers = models.JSONField(default=dict, help_text="{one of RadEval's: the metrics that it gave}")
    choices = models.JSONField(default=dict, help_text="The reference, policy and so on that its page opens with.")
    notes = models.JSONField(default=list)
    summary = models.TextField(blank=True)
    finished = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-finished"]

    def __str__(self) -> str:
        baseline, *others = (candidate.model.name for candidate in self.candidates.all())
        return f"{', '.join(others)} against {baseline}" if others else baseline

    def get_absolute_url(self) -> str:
        return reverse("evaluations:evaluation", args=[self.pk], query=self.choices)

    def findings_read_by(self, labeler: str) -> Sequence[str]:
        """Before this was recorded, every labeler knew CheXpert's 14."""
        return list(self.findings_read.get(labeler, CHEXPERT_FINDINGS))

    def launch_url(self, **changes: str) -> str:
        """The admin's form, filled in to evaluate the same again but for these changes."""
        baseline, *others = (candidate.model.name for candidate in self.candidates.all())
        fields = {
            "dataset": self.dataset.name,
            "baseline": baseline,
            "models": others or "",
            "split": self.split,
            "limit": self.limit or "",
            "labelers": list(self.labelers),
        }
        return f"{reverse('admin:launch', args=['evaluate'])}?{urlencode(fields | changes, doseq=True)}"


class EvaluatedStudy(FromStudy):
    evaluation = models.ForeignKey(Evaluation, models.CASCADE)
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")

    class Meta:
        db_table = "evaluation_evaluation_studies"
        unique_together = [("evaluation", "study")]


@receiver(guidance_changed)
def _outdate_evaluations(model: ReportModel, **_: Any) -> None:
    links = EvaluatedStudy.objects.filter(evaluation__candidates__model=model)
    links.update(source_digest="other operating points", outdated=True)


class Candidate(models.Model):
    """A model in an evaluation. The first is the baseline."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="candidates")
    model = models.ForeignKey(ReportModel, models.PROTECT, related_name="+")
    leaked_patients = models.PositiveIntegerField(default=0, help_text="Evaluated patients that it was fitted on.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["evaluation", "model"], name="one_candidate_per_model")]

    @property
    def name(self) -> str:
        """The one name that pages, charts and exports use, so that none can lose the mark."""
        return f"{self.model.name} (leaked)" if self.leaked_patients else self.model.name


class Judgement(models.Model):
    """What a labeler or a scorer made of one section of a draft.

    Without a model, a labeler's row is about the report, and a scorer's about the constant normal report.
    """

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="judgements")
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    model = models.ForeignKey(ReportModel, models.CASCADE, null=True, related_name="+")
    section = models.CharField(max_length=12, choices=Section)
    judge = models.CharField(max_length=60)
    digest = models.CharField(max_length=16, help_text="Of the judge's version and the texts; a change voids the row.")
    result = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["evaluation", "judge", "study", "section", "model"])]

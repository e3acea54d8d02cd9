import uuid
from pathlib import Path

from django.conf import settings as django_settings
from django.db import models
from django.urls import reverse

from inference.models import FromInput, ReportModel
from jobs.models import Job
from studies.models import Dataset, LabelSet, Patient, Study
from training.methods import TrainingMethod
from training.pairs.models import PairSet
from training.trainer.folder import RunFolder


class Run(models.Model):
    """One training. A launch makes several where it has a grid of learning rates or a sweep of hidden rates."""

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    launch = models.ForeignKey(Job, models.PROTECT, related_name="runs")
    variant = models.CharField(max_length=100, blank=True, help_text="What sets it apart within its launch.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="runs")
    method = models.CharField(max_length=10, choices=[(method.value, method.label) for method in TrainingMethod])
    start = models.ForeignKey(ReportModel, models.PROTECT, related_name="+")
    label_set = models.ForeignKey(LabelSet, models.PROTECT, related_name="+")
    pair_set = models.ForeignKey(PairSet, models.PROTECT, null=True, blank=True, related_name="runs")
    settings = models.JSONField()
    hidden_rates = models.JSONField(default=dict, help_text="{subtype: {stratum: rate}}")
    bands = models.JSONField(null=True, blank=True, help_text="The `Bands` of score that are its strata, if any.")
    notes = models.JSONField(default=list)
    fitted_patients = models.ManyToManyField(Patient, related_name="+")
    model = models.OneToOneField(ReportModel, models.SET_NULL, null=True, blank=True, related_name="run")
    outscored = models.BooleanField(default=False, help_text="Another learning rate of its grid did better.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["launch", "variant"], name="one_run_per_variant")]

    def __str__(self) -> str:
        return f"Run {self.pk}: {self.get_method_display()}" + (f", {self.variant}" if self.variant else "")

    def get_absolute_url(self) -> str:
        return reverse("runs:run", args=[self.pk])

    @property
    def folder(self) -> RunFolder:
        return RunFolder(django_settings.FILE_STORE / "runs" / self.key.hex)

    @property
    def exported_zip(self) -> Path:
        return self.folder.path / "export.zip"


class Rollouts(FromInput):
    """GRPO's responses to one study, drawn once from the model that runs start from."""

    model = models.ForeignKey(ReportModel, models.CASCADE, related_name="rollouts")
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    seed = models.PositiveBigIntegerField()
    texts = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "study", "seed"], name="one_draw_per_seed")]

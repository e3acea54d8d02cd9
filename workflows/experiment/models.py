import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse

from jobs.models import Job
from studies.findings.store import site_vocabulary
from studies.models import Dataset
from workflows.experiment.design import ExperimentDesign
from workflows.experiment.folder import ExperimentFolder


class Experiment(models.Model):
    """Its models are thrown away once they are judged, so it keeps figures alone."""

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="experiments")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    method = models.JSONField(default=dict, help_text="The labels, backbone and numbers of studies behind the figures.")
    results = models.JSONField(default=list, help_text="A row for each arm and starting model, once all have ended.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Experiment {self.pk}: {site_vocabulary().noun(self.design.finding)} on {self.dataset}"

    def get_absolute_url(self) -> str:
        return reverse("experiments:experiment", args=[self.pk])

    @cached_property
    def design(self) -> ExperimentDesign:
        return ExperimentDesign.within(self.job.arguments)

    @property
    def folder(self) -> ExperimentFolder:
        return ExperimentFolder(settings.FILE_STORE / "experiments" / self.key.hex)

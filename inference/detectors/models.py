from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from errors import UserError
from inference.calibrations import BaseCalibration
from studies.derived import FromImage
from studies.models import Dataset, Patient, Study


class DetectorQuerySet(models.QuerySet["Detector"]):
    def finished(self) -> "DetectorQuerySet":
        return self.filter(finished=True)

    def named(self, name: str) -> "Detector":
        if detector := self.finished().filter(name=name).first():
            return detector
        known = ", ".join(self.finished().values_list("name", flat=True)[:20])
        remedy = f"Choose from {known}." if known else "Make one with `train_detector`."
        raise UserError(f"There is no detector {name!r}. {remedy}")


class Detector(models.Model):
    """An image classifier trained here: a calibrated probability and a heat map for each finding."""

    name = models.CharField(max_length=255, unique=True)
    encoder = models.TextField(help_text="A hub name or a folder.")
    weights = models.TextField(blank=True, help_text="Its folder in the file store.")
    datasets = models.ManyToManyField(Dataset, related_name="detectors", help_text="Those that it was fitted on.")
    finished = models.BooleanField(default=False, help_text="Until then only its job uses it.")
    lineage = models.JSONField(default=dict, help_text="Label sets, counts, settings, seed and versions.")
    notes = models.JSONField(default=list, help_text="What whoever reads its results must know.")
    fitted_patients = models.ManyToManyField(
        Patient, related_name="+", help_text="Those that its training or its calibration saw."
    )
    created = models.DateTimeField(auto_now_add=True)

    objects = DetectorQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("detectors:detector", args=[self.pk])

    @property
    def folder(self) -> Path:
        return settings.FILE_STORE / self.weights


class Fold(models.Model):
    """A patient whom a detector learned from, and which of its heads did not."""

    detector = models.ForeignKey(Detector, models.CASCADE, related_name="folds")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="+")
    number = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["detector", "patient"], name="one_fold_per_patient")]


class DetectorCalibration(BaseCalibration):
    """One for each finding that the detector learned. Its `threshold` is the operating point."""

    detector = models.ForeignKey(Detector, models.CASCADE, related_name="calibrations")
    side_skilled = models.BooleanField(default=False)
    grade_skilled = models.BooleanField(default=False)
    curves = models.JSONField(default=dict, help_text="The ROC and reliability curves.")
    chosen_specificity = models.FloatField(null=True, blank=True, help_text="Empty at the default operating point.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["detector", "finding"], name="one_calibration_per_detected_finding")
        ]

    @property
    def qualifiers(self) -> list[str]:
        return ["grade"] * self.grade_skilled + ["side"] * self.side_skilled


class Detection(FromImage):
    """What a detector made of a study's frontal image, before calibration."""

    detector = models.ForeignKey(Detector, models.CASCADE, related_name="detections")
    study = models.ForeignKey(Study, models.CASCADE, related_name="detections")
    scores = models.JSONField(help_text="{finding: score}, higher for likelier.")
    subtypes = models.JSONField(default=dict, help_text="{finding: the subtype's slug, were the finding there}")
    heat_maps = models.JSONField(default=dict, help_text="{finding: a packed grid over the whole image}")
    out_of_fold = models.BooleanField(default=False, help_text="It was fitted on this patient, and this score was not.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["detector", "study"], name="one_detection_per_study")]

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from errors import UserError
from inference.backbones.location import at_revision
from inference.calibrations import BaseCalibration
from inference.detectors import models as detector_models  # noqa: F401 (Django looks for models here.)
from inference.inputs import EXTRA_INPUTS, ModelInput
from inference.responses import Response
from studies.derived import FromImage, FromImageQuerySet
from studies.models import Dataset, LabelSet, Patient, Study


class MadeBy(models.TextChoices):
    SFT = "sft", "SFT"
    PU_SFT = "pu-sft", "PU-SFT"
    DPO = "dpo", "DPO"
    DR_DPO = "dr-dpo", "Dr-DPO"
    PU_DPO = "pu-dpo", "PU-DPO"
    GRPO = "grpo", "GRPO"
    GUIDED = "guided"


class ReportModelQuerySet(models.QuerySet["ReportModel"]):
    def named(self, name: str) -> "ReportModel":
        if model := self.filter(name=name).first():
            return model
        known = ", ".join(self.values_list("name", flat=True)[:20])
        raise UserError(
            f"There is no model {name!r}. " + (f"Choose from {known}." if known else "Make one with `train`.")
        )


class ReportModel(models.Model):
    """A backbone plus the adapters trained on it. A bare backbone has none; an outside model has only its drafts.

    A guided model shares its parent's backbone and adapter, and its calibrations are its operating points.
    """

    name = models.CharField(max_length=255, unique=True)
    backbone = models.TextField(blank=True, help_text="A hub name or a folder. Empty for drafts made elsewhere.")
    revision = models.CharField(max_length=40, blank=True, help_text="A hub name's commit, from its first use on.")
    endpoint = models.TextField(blank=True, help_text="An OpenAI-compatible server, which knows it as `backbone`.")
    key_variable = models.TextField(blank=True, help_text="The workers' variable that holds the endpoint's key.")
    prompt = models.TextField(  # noqa: DJ001
        null=True, blank=True, default="", help_text="Empty for the backbone's own, and null for its own of format 1."
    )
    inputs = models.JSONField(default=list, help_text="Those of `EXTRA_INPUTS` that it takes.")
    image_size = models.PositiveSmallIntegerField(null=True, blank=True, help_text="Empty for the backbone's own.")
    parent = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="children")
    method = models.CharField(max_length=20, blank=True, choices=MadeBy)
    adapter = models.TextField(blank=True, help_text="Its folder in the file store. It includes the parent's training.")
    dataset = models.ForeignKey(Dataset, models.PROTECT, null=True, blank=True, related_name="models")
    detector = models.ForeignKey(
        "Detector", models.PROTECT, null=True, blank=True, related_name="guided_models", help_text="That guides it."
    )
    guidance = models.CharField(
        max_length=32, blank=True, help_text="The digest of its operating points. Empty unless it is guided."
    )
    lineage = models.JSONField(default=dict, help_text="Label set, pairs, hidden rates, settings, seed and versions.")
    notes = models.JSONField(default=list, help_text="What whoever reads its results must know.")
    fitted_patients = models.ManyToManyField(
        Patient, related_name="+", help_text="Those that its training, its hidden rates or its checkpoint choice saw."
    )
    rate_references = models.ManyToManyField(
        LabelSet, related_name="+", help_text="The image references that its hidden rates came from."
    )
    created = models.DateTimeField(auto_now_add=True)

    objects = ReportModelQuerySet.as_manager()

    class Meta:
        verbose_name = "model"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("inference:model", args=[self.pk])

    def ancestry(self) -> list["ReportModel"]:
        """From the bare backbone to this model."""
        return [*(self.parent.ancestry() if self.parent else []), self]

    def inheritance(self) -> dict[str, Any]:
        """What a model that is made from this one keeps."""
        names = ("backbone", "revision", "endpoint", "key_variable", "prompt", "inputs", "image_size")
        return {name: getattr(self, name) for name in names}

    @property
    def source(self) -> str:
        return at_revision(self.backbone, self.revision)

    @property
    def has_weights(self) -> bool:
        """Only such a model can be trained, and has preferences."""
        return bool(self.backbone and not self.endpoint)

    @property
    def why_no_weights(self) -> str:
        return f"{self} " + (
            "writes behind an endpoint" if self.endpoint else "has only drafts that were made elsewhere"
        )

    @property
    def inputs_in_words(self) -> str:
        return ", ".join(["The frontal image", *(EXTRA_INPUTS[name].lower() for name in self.inputs)])

    @property
    def is_guided(self) -> bool:
        return bool(self.guidance)

    @property
    def language_model(self) -> "ReportModel":
        """The model that writes its words."""
        return self.parent if self.parent and self.is_guided else self

    @property
    def adapter_folder(self) -> Path | None:
        return settings.FILE_STORE / self.adapter if self.adapter else None


Made = TypeVar("Made", bound="FromInput")


class FromInputQuerySet(FromImageQuerySet[Made]):
    def current(self) -> Self:
        return super().current().filter(extra_changed=False)


class FromInput(FromImage):
    """What a `model` made of all that it takes of a study."""

    extra_digest = models.CharField(max_length=32, blank=True, help_text="Of what it saw beside the frontal image.")
    extra_changed = models.BooleanField(default=False, help_text="It would be shown something else now.")

    objects = FromInputQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        abstract = True

    @property
    def is_outdated(self) -> bool:
        return self.extra_changed or super().is_outdated


SOURCE_FIELDS = ["image_digest", "extra_digest", "extra_changed"]
"""To update with a row of a `FromInput`."""


def sources_of(shown: ModelInput) -> dict[str, Any]:
    """For a row of a `FromInput`."""
    return {"study_id": shown.study_id, "image_digest": shown.frontal.digest, "extra_digest": shown.extra_digest}


class DraftQuerySet(FromInputQuerySet["Draft"]):
    def current(self) -> Self:
        return super().current().filter(guidance=models.F("model__guidance"))


class Draft(FromInput):
    """A report written by a model, by greedy decoding. An outdated one stays: a signed report may rest on it."""

    model = models.ForeignKey(ReportModel, models.CASCADE, related_name="drafts")
    study = models.ForeignKey(Study, models.CASCADE, related_name="drafts")
    findings = models.TextField(blank=True)
    impression = models.TextField(blank=True)
    trace = models.TextField(blank=True, help_text="What a reasoning model wrote before its answer.")
    guidance = models.CharField(max_length=32, blank=True, help_text="Its model's, when it was written.")
    seen = models.JSONField(default=dict, help_text="By extra input that it got: the image's digest, or true.")
    prior = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="+", help_text="If it was shown one.")
    created = models.DateTimeField(auto_now_add=True)

    objects = DraftQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["model", "study", "image_digest", "extra_digest", "guidance"],
                name="one_draft_per_model_and_input",
            )
        ]

    @property
    def is_of_another_image(self) -> bool:
        frontal = self.study.frontal_image
        return self.image_digest not in ("", frontal.digest if frontal else "")

    @property
    def is_outdated(self) -> bool:
        return super().is_outdated or (bool(self.guidance) and self.guidance != self.model.guidance)


class Preference(FromInput):
    """How much likelier a model finds a fixed sentence that states a finding than one that does not."""

    model = models.ForeignKey(ReportModel, models.CASCADE, related_name="preferences")
    study = models.ForeignKey(Study, models.CASCADE, related_name="preferences")
    scores = models.JSONField(help_text="{finding: log π(with) − log π(without)}")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "study"], name="one_preference_per_model_and_study")]


class Activation(models.Model):
    """A choice of the model that drafts a dataset's new studies. The latest that is not undone holds."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="activations")
    model = models.ForeignKey(
        ReportModel, models.PROTECT, null=True, blank=True, related_name="activations", help_text="Empty for no drafts."
    )
    evidence = models.TextField(blank=True, help_text="What evaluation said of the model at the time.")
    reason = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    undone = models.DateTimeField(null=True, blank=True)
    undone_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["-pk"]


class Shadow(models.Model):
    """A model that drafts a dataset's new studies beside the active one. No clinician sees its drafts."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="shadows")
    model = models.ForeignKey(ReportModel, models.CASCADE, related_name="shadows")
    started = models.DateTimeField(default=timezone.now)
    stopped = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "model"], name="one_shadow_per_model")]

    def get_absolute_url(self) -> str:
        return reverse("drafting:overview", args=[self.dataset_id])


def current_activation(dataset: Dataset) -> Activation | None:
    return dataset.activations.filter(undone=None).select_related("model").first()


def active_model(dataset: Dataset) -> ReportModel | None:
    activation = current_activation(dataset)
    return activation.model if activation else None


class Calibration(BaseCalibration):
    """Of a model's preference for a finding."""

    model = models.ForeignKey(ReportModel, models.CASCADE, related_name="calibrations")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["model", "finding"], name="one_calibration_per_finding")]


def store_drafts(model: ReportModel, drafts: Iterable[tuple[dict[str, Any], Response]], guidance: str = "") -> None:
    """Each comes with the fields that name its study and its sources. A draft from the same ones stays as it is."""
    rows = (Draft(model=model, guidance=guidance, **sources, **vars(response)) for sources, response in drafts)
    Draft.objects.bulk_create(rows, ignore_conflicts=True)


def store_preferences(model: ReportModel, preferences: Iterable[tuple[dict[str, Any], dict[str, float]]]) -> None:
    Preference.objects.bulk_create(
        (Preference(model=model, scores=scores, **sources) for sources, scores in preferences),
        update_conflicts=True,
        unique_fields=["model", "study"],
        update_fields=["scores", *SOURCE_FIELDS],
    )

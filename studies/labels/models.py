from django.db import models
from django.urls import reverse

from jobs.errors import UserError
from studies.datasets.models import Dataset, Study


class Source(models.TextChoices):
    REPORT = "report"
    IMAGE = "image"
    MODEL = "model"


class LabelSetQuerySet(models.QuerySet["LabelSet"]):
    def named(self, dataset: Dataset, name: str) -> "LabelSet":
        own = self.filter(dataset=dataset)
        if label_set := own.filter(name=name).first():
            return label_set
        known = ", ".join(own.values_list("name", flat=True)[:30])
        remedy = f"Choose from {known}." if known else "Make one with `label` or `import_labels`."
        raise UserError(f"The dataset {dataset} has no label set {name!r}. {remedy}")


class LabelSet(models.Model):
    """One named opinion on a dataset."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="label_sets")
    name = models.CharField(max_length=255)
    source = models.CharField(max_length=10, choices=Source)
    findings = models.JSONField(default=list, help_text="Those that it has an opinion on.")
    labeler = models.CharField(max_length=255, blank=True, help_text="Who or what made the labels.")
    labeler_version = models.CharField(max_length=100, blank=True)
    section = models.CharField(
        max_length=12, blank=True, help_text="What a labeler read: report, findings, impression."
    )
    family = models.CharField(max_length=40, blank=True, help_text="Of a model: supervised, zero-shot or fine-tuned.")
    simulated = models.BooleanField(default=False)
    for_hidden_rates = models.BooleanField(default=True, help_text="Whether training may take hidden rates from it.")
    draft_in_view = models.BooleanField(default=False, help_text="It rests on reports signed with a draft in view.")
    chosen_sample = models.BooleanField(default=False, help_text="Its studies were picked as likely omissions.")
    created = models.DateTimeField(auto_now_add=True)

    objects = LabelSetQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["dataset", "name"], name="one_label_set_per_name"),
            models.CheckConstraint(
                condition=models.Q(for_hidden_rates=False) | models.Q(draft_in_view=False, chosen_sample=False),
                name="no_hidden_rate_from_biased_labels",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("labels:label_set", args=[self.pk])


class StudyLabels(models.Model):
    """A label set's opinion on one study. With no row it has none; a finding missing from a row is unmentioned."""

    label_set = models.ForeignKey(LabelSet, models.CASCADE, related_name="rows")
    study = models.ForeignKey(Study, models.CASCADE, related_name="labels")
    labels = models.JSONField(default=dict, help_text="{finding: present | absent | uncertain}")
    subtypes = models.JSONField(default=list, help_text="Slugs of what is stated, with as much detail as is known.")
    scores = models.JSONField(default=dict, help_text="{finding: a model's score}, higher for likelier.")
    stratum = models.CharField(max_length=255, blank=True, help_text="Of a stratified sample.")
    weight = models.FloatField(default=1.0, help_text="The inverse of the stratum's sampling fraction.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["label_set", "study"], name="one_row_per_study")]

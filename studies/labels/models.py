import logging

from django.db import models
from django.urls import reverse

from errors import UserError
from studies.datasets.models import Dataset, Report, Study
from studies.labelers import labeler_named

DRAFT_IN_VIEW, CHOSEN_SAMPLE = "written with a draft in view", "chosen sample"
OUT_OF_DATE, PARTLY_READ = "out of date", "partly read"
MOST_UNREAD_SHARE = 0.02
CAUTIONS = {
    DRAFT_IN_VIEW: "rests on reports written with a draft in view, so it is no independent reference",
    CHOSEN_SAMPLE: "covers studies that were chosen as likely omissions, so its rates are not those of the dataset",
    PARTLY_READ: "has strata without a reading, so its rates are not those of the dataset",
}


class Source(models.TextChoices):
    REPORT = "report"
    IMAGE = "image"
    MODEL = "model"


class LabelSetKind(models.TextChoices):
    """What made it. `labeler` says the same in words, which nothing looks up."""

    READERS = "readers"
    LABELER = "labeler"
    TABLE = "table"
    PUBLISHED = "published", "Came with a public dataset"
    FUSION = "fusion"
    SIGNED = "signed", "Signed reports"
    WITH_SIGNED = "with_signed", "Reports, with signed ones in their place"
    OVERREAD = "overread", "Verdicts on live overreads"
    TRUTH = "truth", "What was drawn on phantoms"
    CLASSIFIER = "classifier"
    ZERO_SHOT = "zero-shot"
    DETECTOR = "detector"
    PROBE = "probe"
    PREFERENCE = "preference"


class LabelSetQuerySet(models.QuerySet["LabelSet"]):
    def named(self, dataset: Dataset, name: str) -> "LabelSet":
        own = self.filter(dataset=dataset)
        if label_set := own.filter(name=name).first():
            if reason := label_set.why_outdated:
                logging.getLogger(__name__).warning(reason)  # To standard error, beside any command's result.
            return label_set
        known = ", ".join(own.values_list("name", flat=True)[:30])
        remedy = f"Choose from {known}." if known else "Make one with `label` or `import_labels`."
        raise UserError(f"The dataset {dataset} has no label set {name!r}. {remedy}")


class LabelSet(models.Model):
    """One named opinion on a dataset."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="label_sets")
    name = models.CharField(max_length=255)
    source = models.CharField(max_length=10, choices=Source)
    kind = models.CharField(max_length=12, choices=LabelSetKind, default=LabelSetKind.READERS)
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
    unread_share = models.FloatField(default=0, help_text="Of the studies: those in strata that have no row.")
    has_outdated_rows = models.BooleanField(default=False)
    skipped_digest = models.CharField(max_length=64, blank=True, help_text="Of the reports that got no row.")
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

    @property
    def by_labeler(self) -> bool:
        """Whether `label` made it, and so can make it again."""
        return self.kind == LabelSetKind.LABELER

    @property
    def can_be_made_again(self) -> bool:
        computed = (LabelSetKind.LABELER, LabelSetKind.TABLE, LabelSetKind.FUSION)
        return self.source == Source.MODEL or self.kind in computed

    @property
    def by_rules(self) -> bool:
        return self.by_labeler and self.labeler == "rules"

    @property
    def by_older_rules(self) -> bool:
        return self.by_rules and self.labeler_version != labeler_named("rules").version

    @property
    def is_outdated(self) -> bool:
        return self.has_outdated_rows or self.by_older_rules

    @property
    def why_outdated(self) -> str:
        if not self.is_outdated:
            return ""
        sources = "reports" if self.source == Source.REPORT else "images"
        cause = "another version of the rules made it" if self.by_older_rules else f"some of its {sources} have changed"
        remedy = "Make it again with `label`." if self.by_labeler else "Make or import it again."
        return f"The label set {self.name} is out of date: {cause}. {remedy}"

    @property
    def marks(self) -> list[str]:
        """What goes with its name wherever a figure rests on it."""
        marked = {"simulated": self.simulated, DRAFT_IN_VIEW: self.draft_in_view, CHOSEN_SAMPLE: self.chosen_sample}
        marked |= {PARTLY_READ: self.unread_share > MOST_UNREAD_SHARE, OUT_OF_DATE: self.is_outdated}
        return [mark for mark, applies in marked.items() if applies]

    @property
    def marked_name(self) -> str:
        """For an export, which has no caption."""
        return f"{self.name} ({', '.join(self.marks)})" if self.marks else self.name

    @property
    def caution(self) -> str:
        """Why it is no fair reference, if it is none."""
        return " ".join(f"The label set {self.name} {CAUTIONS[mark]}." for mark in self.marks if mark in CAUTIONS)


class StudyLabels(models.Model):
    """A label set's opinion on one study. With no row it has none; a finding missing from a row is unmentioned."""

    label_set = models.ForeignKey(LabelSet, models.CASCADE, related_name="rows")
    study = models.ForeignKey(Study, models.CASCADE, related_name="labels")
    labels = models.JSONField(default=dict, help_text="{finding: present | absent | uncertain}")
    subtypes = models.JSONField(default=list, help_text="Slugs of what is stated, with as much detail as is known.")
    scores = models.JSONField(default=dict, help_text="{finding: a model's score}, higher for likelier.")
    stratum = models.CharField(max_length=255, blank=True, help_text="Of a stratified sample.")
    weight = models.FloatField(default=1.0, help_text="The inverse of the stratum's sampling fraction.")
    source_digest = models.CharField(max_length=64, blank=True, help_text="Of the report or frontal image it is about.")
    outdated = models.BooleanField(default=False, help_text="That source has changed since.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["label_set", "study"], name="one_row_per_study")]
        indexes = [models.Index(fields=["label_set"], condition=models.Q(outdated=True), name="outdated_labels")]


class SignedText(models.Model):
    """A signed report as training reads it, with its addenda worked in.

    It stands in for the study's own report in runs whose label set has `draft_in_view`, and nowhere else.
    """

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="signed_text")
    text = models.TextField()
    findings = models.TextField(blank=True)
    impression = models.TextField(blank=True)
    simulated = models.BooleanField(default=False)

    def as_report(self) -> Report:
        return Report(study_id=self.study_id, text=self.text, findings=self.findings, impression=self.impression)

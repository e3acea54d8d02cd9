from django.db import models
from django.urls import reverse

from evaluation.estimates import Estimate
from inference.models import FromInput, ReportModel
from studies.derived import FromStudy
from studies.findings import Subtype
from studies.models import Dataset, LabelSet, Study

REPORT = -1
"""In place of a sample's number, where the reference report is the base."""


class Stratum(models.TextChoices):
    LABELED_TP = "labeled_tp", "Stated in the report"
    TN = "tn", "Denied by the report"
    UNLABELED = "unlabeled", "Not stated"


class PairSet(models.Model):
    """The pairs made from one model's samples on one dataset."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="pair_sets")
    model = models.ForeignKey(
        ReportModel, models.PROTECT, null=True, related_name="pair_sets", help_text="Empty: made from reports alone."
    )
    label_set = models.ForeignKey(LabelSet, models.PROTECT, related_name="+")
    labeler_version = models.CharField(max_length=100, blank=True, help_text="Of the label set at the time.")
    subtypes = models.JSONField(default=list, help_text="Once it is complete, only those that can be trained on.")
    options = models.JSONField(default=dict)
    fingerprint = models.CharField(max_length=64, blank=True, help_text="Of all its inputs, the labels included.")
    notes = models.JSONField(default=list)
    leaks = models.JSONField(null=True, help_text="{finding: Estimate}. Empty until it is first asked for.")
    complete = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["fingerprint"], condition=~models.Q(fingerprint=""), name="one_pair_set_per_inputs"
            )
        ]

    def __str__(self) -> str:
        return f"Pair set {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("pairs:pair_set", args=[self.pk])

    def why_outdated(self, outdated_pairs: int) -> str:
        """Empty while it holds."""
        labels, causes = self.label_set, []
        if outdated_pairs:
            causes.append(
                f"the report or image behind {outdated_pairs:,} of its pairs has changed, and they are left out"
            )
        if labels.by_older_rules or self.labeler_version not in ("", labels.labeler_version):
            causes.append(f"it rests on an earlier version of the labels {labels}")
        return f"{self} is out of date: {'; '.join(causes)}. Make the pairs again." if causes else ""

    def leak_by_finding(self) -> dict[str, Estimate]:
        """Measured once, when the set is complete, on its first pairs."""
        if self.leaks is None and self.complete:
            from training.pairs.leak import MOST_PAIRS, PairEdit, leak  # scikit-learn takes a second to import.

            edits: dict[str, list[PairEdit]] = {}
            for slug in self.subtypes:
                edits.setdefault(Subtype.parse(slug).finding, []).extend(
                    PairEdit(pair.with_finding, pair.without_finding, pair.labeled, pair.study_id)
                    for pair in self.pairs.filter(subtype=slug).order_by("pk")[:MOST_PAIRS]
                )
            self.leaks = {finding: leak(own).as_json() for finding, own in edits.items()}
            self.save(update_fields=["leaks"])
        return {finding: Estimate(**figure) for finding, figure in (self.leaks or {}).items()}


class Attempt(models.Model):
    """One base response, edited for one subtype."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="%(class)ss")
    subtype = models.CharField(max_length=60)
    stratum = models.CharField(max_length=12, choices=Stratum)
    sample = models.SmallIntegerField(default=REPORT, help_text="Which of the image's samples is the base.")
    base = models.TextField()
    with_finding = models.TextField()
    without_finding = models.TextField()

    quoting = ("base", "with_finding", "without_finding")

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(fields=["pair_set", "subtype", "study", "sample"], name="one_%(class)s_per_base")
        ]

    @property
    def from_report(self) -> bool:
        return self.sample == REPORT


class Pair(Attempt, FromStudy):
    """Two versions of one report that differ in one subtype. Its study's split says whether it trains or validates."""

    pair_set = models.ForeignKey(PairSet, models.CASCADE, related_name="pairs", db_index=False)
    usable = models.BooleanField(default=True, help_text="False once an audit has judged it unusable.")

    class Meta(Attempt.Meta):
        indexes = [models.Index(fields=["pair_set", "id"]), models.Index(fields=["pair_set", "subtype", "id"])]

    @property
    def labeled(self) -> bool:
        return self.stratum == Stratum.LABELED_TP

    @property
    def chosen(self) -> str:
        return self.with_finding if self.labeled else self.without_finding

    @property
    def rejected(self) -> str:
        return self.without_finding if self.labeled else self.with_finding


class Drop(Attempt):
    """An attempt that a filter refused."""

    pair_set = models.ForeignKey(PairSet, models.CASCADE, related_name="drops", db_index=False)
    cause = models.CharField(max_length=20)

    class Meta(Attempt.Meta):
        indexes = [models.Index(fields=["pair_set", "cause", "id"])]


class Sample(FromInput):
    """A response drawn from a model. All pair sets of that model and seed share it."""

    model = models.ForeignKey(ReportModel, models.CASCADE, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    seed = models.BigIntegerField()
    number = models.SmallIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "study", "seed", "number"], name="one_sample_per_draw")]


class EditorAnswer(models.Model):
    """What the LLM editor said to one prompt, kept until the set is complete so that no prompt is sent twice."""

    pair_set = models.ForeignKey(PairSet, models.CASCADE, related_name="editor_answers")
    prompt_digest = models.CharField(max_length=64)
    answer = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pair_set", "prompt_digest"], name="one_answer_per_prompt")]

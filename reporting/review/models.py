"""A study on the worklist, and what clinicians make of its draft."""

import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from inference.best_scores import BestScores
from inference.models import Draft, ReportModel
from inference.responses import Response
from reporting.review import urgency
from studies.findings import Vocabulary
from studies.findings.store import site_vocabulary
from studies.models import Dataset, Image, Study


class Status(models.IntegerChoices):
    """In the order in which the worklist sorts them. All but the last still need a report."""

    DRAFTED = 1, "Draft"
    REJECTED = 2, "Draft rejected"
    BY_HAND = 3, "No draft"
    SIGNED = 4, "Signed"


class Priority(models.IntegerChoices):
    URGENT = 0
    ROUTINE = 1


class NoDraft(models.TextChoices):
    """A review's `detail` stands for the braces."""

    NOT_A_CHEST = "not_a_chest", "None of its images shows the chest."
    NO_FRONTAL = "no_frontal", "It has no frontal chest image."
    LOOKS_LATERAL = "looks_lateral", "No image states its view, and none looks frontal."
    NO_MODEL = "no_model", "No model that can draft was active when it arrived."
    EMPTY = "empty", "{} wrote an empty draft."
    FAILED = "failed", "The draft failed: {}"
    SIMULATED = "simulated", "Simulated: the model failed to write a draft."


UNSIGNED = models.Q(status__lt=Status.SIGNED)
TRIAGE_FIELDS = ("priority", "stated", "suspected", "acuity", "ranked_by")


def _worklist_index(name: str, *order: str) -> models.Index:
    """What the worklist filters by comes last, so that a rare match is found without reading the rows."""
    filtered = [field for field in ("status", "dataset", "stated", "study") if field not in order]
    return models.Index(fields=[*order, *filtered], condition=UNSIGNED, name=f"worklist_{name}")


class Review(models.Model):
    """A study's place on the worklist, and its report while that is unsigned."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="review")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="reviews", db_index=False)
    status = models.PositiveSmallIntegerField(choices=Status)
    draft = models.ForeignKey(Draft, models.PROTECT, null=True, related_name="reviews")
    seen_image = models.ForeignKey(Image, models.SET_NULL, null=True, related_name="+", help_text="By the model.")
    no_draft = models.CharField(max_length=16, blank=True, choices=NoDraft)
    detail = models.TextField(blank=True, help_text="Of why there is no draft.")
    arrived = models.DateTimeField(default=timezone.now)
    signed = models.DateTimeField(null=True)

    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.ROUTINE)
    stated = models.TextField(
        blank=True, help_text="The findings of its draft or signed report, as `urgency.as_words`."
    )
    suspected = models.JSONField(null=True, help_text="{urgent finding that no draft states: whose score it passes}")
    acuity = models.PositiveSmallIntegerField(
        default=urgency.LEAST_ACUTE, help_text="The rank of the most pressing of those."
    )
    ranked_by = models.CharField(max_length=8, blank=True, help_text="Their `urgency.triage_version`.")

    claimant = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    claim_lapses = models.DateTimeField(null=True)

    findings = models.TextField(blank=True)
    impression = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=0, help_text="Rises with each change to the text.")
    tab = models.CharField(max_length=40, blank=True, help_text="The browser tab that made the last change.")
    seconds = models.FloatField(default=0, help_text="Spent on it so far.")
    last_image = models.BigIntegerField(
        null=True, help_text="The id of the last image that its draft knew of and, once it is signed, its signer."
    )
    has_late_images = models.BooleanField(default=False, help_text="Some came after signing, and nobody has looked.")

    class Meta:
        db_table = "annotation_review"
        indexes = [
            _worklist_index("oldest", "priority", "arrived", "id"),
            _worklist_index("newest", "priority", "-arrived", "-id"),
            _worklist_index("by_finding", "priority", "acuity", "arrived", "id"),
            _worklist_index("by_status", "priority", "status", "arrived", "id"),
            models.Index(fields=["-signed", "-id", "dataset", "stated", "study", "arrived"], name="worklist_signed"),
            models.Index(fields=["ranked_by"], name="worklist_ranked_by"),
            models.Index(fields=["dataset"], condition=models.Q(has_late_images=True), name="worklist_late_images"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("review:review", args=[self.pk])

    @property
    def reason(self) -> str:
        return NoDraft(self.no_draft).label.format(self.detail) if self.no_draft else self.detail

    @property
    def is_signed(self) -> bool:
        return self.status == Status.SIGNED

    @property
    def image_seen_by_model(self) -> Image | None:
        """None once an import has put other pixels in its place."""
        image = self.seen_image
        return image if image and self.draft and self.draft.image_digest in ("", image.digest) else None

    @property
    def model(self) -> ReportModel | None:
        return self.draft.model if self.draft else None

    @property
    def urgent(self) -> bool:
        return self.priority == Priority.URGENT

    @property
    def is_stat(self) -> bool:
        return self.study.attributes.get("priority") == "stat"

    def late_images(self) -> models.QuerySet[Image]:
        images = self.study.images.all()
        return images.none() if self.last_image is None else images.filter(pk__gt=self.last_image)

    @property
    def holder(self) -> User | None:
        """Whoever has a claim that has not lapsed."""
        return self.claimant if self.claim_lapses and self.claim_lapses > timezone.now() else None

    @property
    def stated_findings(self) -> list[str]:
        return self.stated.split()

    def rank_by(
        self, findings: str, impression: str, vocabulary: Vocabulary | None = None, scores: BestScores | None = None
    ) -> None:
        vocabulary = vocabulary or site_vocabulary()
        found = urgency.triage(Response(findings, impression).report, vocabulary)
        self.suspected = None
        if not self.is_signed:
            scores = scores or BestScores.at_hand(self.dataset, self.model)
            scored = scores.of([self.study_id]).get(self.study_id, {})
            found, suspected = urgency.with_scores(found, scored, vocabulary)
            self.suspected = {finding: scored[finding].score.scorer.name for finding in suspected} or None
        self.stated, self.acuity = urgency.as_words(found.stated), found.acuity
        self.priority = Priority.URGENT if found.urgent or self.is_stat else Priority.ROUTINE
        self.ranked_by = urgency.triage_version(vocabulary, by_scores=not self.is_signed)


class Rejection(models.Model):
    """A draft that a clinician threw out. Its study stays on the worklist, to be reported by hand."""

    review = models.OneToOneField(Review, models.CASCADE, related_name="rejection")
    model = models.ForeignKey(ReportModel, models.PROTECT, related_name="rejections")
    clinician = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    reason = models.TextField()
    seconds = models.FloatField(default=0)
    simulated = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "annotation_rejection"


class Decision(models.Model):
    """A suggestion under "Possibly omitted" that a clinician accepted or dismissed."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="decisions")
    model = models.ForeignKey(ReportModel, models.PROTECT, related_name="decisions")
    finding = models.CharField(max_length=40)
    probability = models.FloatField(help_text="As it was shown.")
    accepted = models.BooleanField()
    clinician = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    simulated = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "annotation_decision"
        constraints = [models.UniqueConstraint(fields=["review", "finding"], name="one_decision_per_finding")]


class DraftOutcome(models.TextChoices):
    UNCHANGED = "unchanged", "Draft accepted unchanged"
    EDITED = "edited", "Draft edited"
    REJECTED = "rejected", "Draft rejected, then written by hand"
    BY_HAND = "by_hand", "Written by hand"


class SignedReport(models.Model):
    """The database refuses to change or delete it: see `sealing`. Names and the draft's text are as at signing."""

    uuid = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Names it outside Overread.")
    study = models.OneToOneField(Study, models.PROTECT, related_name="signed_report")
    findings = models.TextField(blank=True)
    impression = models.TextField(blank=True)
    outcome = models.CharField(max_length=10, choices=DraftOutcome)

    draft = models.ForeignKey(Draft, models.PROTECT, null=True, related_name="signed_reports")
    draft_findings = models.TextField(blank=True)
    draft_impression = models.TextField(blank=True)
    model = models.ForeignKey(ReportModel, models.PROTECT, null=True, related_name="signed_reports")
    model_name = models.CharField(max_length=255, blank=True)

    signer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    signer_name = models.CharField(max_length=320)
    signed = models.DateTimeField(default=timezone.now)
    seconds = models.FloatField(default=0, help_text="Spent on the study until then.")
    simulated = models.BooleanField(default=False, help_text="No person signed it.")

    class Meta:
        db_table = "annotation_signedreport"

    @property
    def text(self) -> str:
        return Response(self.findings, self.impression).report


class Addendum(models.Model):
    """A correction of a signed report, and as unchangeable."""

    uuid = models.UUIDField(default=uuid.uuid4, unique=True, help_text="From its form, so that sending twice adds one.")
    report = models.ForeignKey(SignedReport, models.PROTECT, related_name="addenda")
    text = models.TextField()
    signer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    signer_name = models.CharField(max_length=320)
    signed = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "annotation_addendum"
        ordering = ["pk"]
        verbose_name_plural = "addenda"


class Communication(models.Model):
    """Who was told of a signed report's urgent finding, and when."""

    report = models.OneToOneField(SignedReport, models.CASCADE, related_name="communication")
    told = models.CharField(max_length=200)
    time = models.DateTimeField()

    def __str__(self) -> str:
        return f"Communicated to {self.told} on {timezone.localtime(self.time):%Y-%m-%d %H:%M %Z}."


class Macro(models.Model):
    """A clinician's own words, which a full stop, its name and a space bring. With an impression it is a template."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="macros")
    name = models.SlugField(max_length=30, help_text="Type a full stop, this, and a space.")
    text = models.TextField(max_length=5000, help_text="It goes where you type. In a template, the findings.")
    impression = models.TextField(max_length=2000, blank=True, help_text="For a template. It goes into the impression.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="one_macro_per_name")]

"""What reader studies, adjudications, audits and ratings share: cases, readers and their answers."""

import secrets
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from errors import UserError
from studies.models import Dataset, Study
from training.models import Pair

INVITATION_LIFE = timedelta(days=14)


class Kind(models.TextChoices):
    READER_STUDY = "reader_study", "Reader study"
    ADJUDICATION = "adjudication", "Adjudication"
    QUALIFICATION = "qualification", "Practice cases"
    DRAFT_RATING = "draft_rating", "Draft rating"
    CROSSED_STUDY = "crossed_study", "Reading with and without a model"
    PAIR_AUDIT = "pair_audit", "Pair audit"
    QUALITY_SCALE = "quality_scale", "Quality rating on a scale"
    QUALITY_CHOICE = "quality_choice", "Quality rating by choice"


class CampaignQuerySet(models.QuerySet["Campaign"]):
    def named(self, name: str) -> "Campaign":
        if campaign := self.filter(name=name).first():
            return campaign
        known = ", ".join(self.values_list("name", flat=True)[:20])
        remedy = f"Choose from {known}." if known else "Make one with `reader_study` or `pair_audit`."
        raise UserError(f"There is no {name!r} to choose here. {remedy}")


class Campaign(models.Model):
    """Cases put to radiologists. Its kind's protocol says what they are shown and asked."""

    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=120, unique=True)
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="campaigns")
    parent = models.OneToOneField(
        "self", models.CASCADE, null=True, related_name="adjudication", help_text="The study that this adjudicates."
    )
    qualifies_for = models.OneToOneField(
        "self",
        models.CASCADE,
        null=True,
        related_name="qualification",
        help_text="The study that its readers then join.",
    )
    instructions = models.TextField(blank=True)
    seed = models.PositiveIntegerField(default=0)
    readers_per_case = models.PositiveSmallIntegerField(null=True, help_text="Empty for every reader.")
    simulated = models.BooleanField(default=False)
    request = models.JSONField(null=True, help_text="With which somebody set it up.")
    created = models.DateTimeField(auto_now_add=True)
    closed = models.DateTimeField(null=True)

    objects = CampaignQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("campaigns:progress", args=[self.pk])

    def lock(self) -> None:
        """Makes this transaction the only one that changes the campaign, and reads whether it has closed meanwhile.

        A reader study, its qualification and its adjudication write to each other, so they share one lock.
        """
        Campaign.objects.select_for_update().get(pk=self.parent_id or self.qualifies_for_id or self.pk)
        self.refresh_from_db(fields=["closed"])


class Case(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="cases")
    study = models.ForeignKey(Study, models.PROTECT, related_name="cases")
    pair = models.ForeignKey(Pair, models.PROTECT, null=True, related_name="cases", help_text="In an audit.")
    stratum = models.CharField(max_length=255, blank=True, help_text="It tells of the report: never show a reader.")
    needs_report = models.BooleanField(default=False, help_text="Its readers also write findings and impression.")
    disputed = models.JSONField(default=list, help_text="In an adjudication, the findings to decide.")
    known = models.JSONField(
        default=dict, help_text="{finding: whether it is there}, where readers are judged by that."
    )
    wave = models.PositiveSmallIntegerField(default=0)


class Reader(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="readers")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    locked = models.DateTimeField(null=True, help_text="From then on their answers are final.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["campaign", "user"], name="one_reader_per_user")]

    @property
    def may_answer(self) -> bool:
        return not (self.locked or self.campaign.closed)

    def lock(self) -> None:
        """Makes this transaction the only one that changes their cases, and reads whether they still may answer.

        Whoever needs the campaign too holds that first.
        """
        own = Reader.objects.filter(pk=self.pk)
        self.locked = own.select_for_update(no_key=True).values_list("locked", flat=True).get()
        self.campaign.refresh_from_db(fields=["closed"])


class Assignment(models.Model):
    """One reader's copy of one case."""

    reader = models.ForeignKey(Reader, models.CASCADE, related_name="assignments")
    case = models.ForeignKey(Case, models.CASCADE, related_name="assignments")
    position = models.PositiveIntegerField(help_text="Its place in the reader's own order.")
    opened = models.BooleanField(default=False, help_text="Until then it may go to another reader.")
    flagged = models.BooleanField(default=False)
    answers = models.JSONField(default=dict, help_text="As they stand on the page, submitted or not.")
    seconds = models.FloatField(default=0, help_text="Spent on it so far.")
    reading = models.OneToOneField(
        "Reading", models.PROTECT, null=True, related_name="+", help_text="The latest revision: the one that counts."
    )
    done = models.BooleanField(default=False, help_text="Submitted, and not changed since.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reader", "case"], name="one_assignment_per_reader_and_case"),
            models.UniqueConstraint(fields=["reader", "position"], name="one_assignment_per_position"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("campaigns:case", args=[self.pk])

    @property
    def state(self) -> str:
        if self.reading is None:
            return "started" if self.answers else "to read"
        if not self.done:
            return "changed, not submitted"
        return "skipped" if self.reading.skipped else "read"


class Reading(models.Model):
    """Submitted answers. Revising adds a row; none is ever changed."""

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="revisions")
    revision = models.PositiveIntegerField()
    answers = models.JSONField()
    skipped = models.BooleanField()
    seconds = models.FloatField(help_text="Spent on the case up to this revision.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assignment", "revision"], name="one_reading_per_revision")]


def new_token() -> str:
    return secrets.token_urlsafe(24)


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def valid(self) -> "InvitationQuerySet":
        return self.filter(created__gt=timezone.now() - INVITATION_LIFE, campaign__closed=None)


class Invitation(models.Model):
    """A link that makes one person a reader. Accepting it deletes it."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="invitations")
    token = models.CharField(max_length=64, unique=True, default=new_token)
    created = models.DateTimeField(auto_now_add=True)

    objects = InvitationQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("campaigns:join", args=[self.token])

    @property
    def expires(self) -> datetime:
        return self.created + INVITATION_LIFE

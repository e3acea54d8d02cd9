from collections.abc import Collection

from django.conf import settings
from django.db import models

from studies.datasets.models import Dataset, Identity, Patient, Study
from studies.patients.person import Difference

DIFFERENCES = {
    Difference.PATIENT_ID: "patient id",
    Difference.ISSUER: "issuer of the id",
    Difference.NAME: "name",
    Difference.BIRTH_DATE: "birth date",
    Difference.SEX: "sex",
    Difference.ACCESSION_NUMBER: "accession number",
    Difference.STUDY_UID: "study UID",
    Difference.DAY: "day",
}


class ConflictQuerySet(models.QuerySet["Conflict"]):
    def open(self) -> "ConflictQuerySet":
        return self.filter(state=Conflict.State.OPEN)

    def about_identity(self) -> "ConflictQuerySet":
        """The open ones that put in question whose study it is. A row of labels does not."""
        return self.open().exclude(kind=Conflict.Kind.LABELS)

    def disputing(self, studies: Collection[Study]) -> dict[int, "Conflict"]:
        """For each of these studies that is in question, by its id, the first conflict that puts it there."""
        ids, patients = [study.pk for study in studies], [study.patient_id for study in studies]
        of_patients = models.Q(kind=Conflict.Kind.NAMESAKE, study__in=Study.objects.filter(patient__in=patients))
        own = self.about_identity().filter(models.Q(study__in=ids) | models.Q(twin__in=ids) | of_patients)
        found = list(own.select_related("study").order_by("-pk"))
        return {study.pk: conflict for conflict in found for study in studies if conflict.disputes(study)}


class Conflict(models.Model):
    """A join that is held, since its two sides disagree. Nothing is joined until a person settles it."""

    class Kind(models.TextChoices):
        RECORD = "record", "A row or report for another patient or study"
        LABELS = "labels", "Labels for another patient or study"
        NAMESAKE = "namesake", "One id, and perhaps two people"
        CORRECTION = "correction", "A study that arrived again under another patient"
        MERGE = "merge", "Two patients whom the hospital has merged"

    class State(models.TextChoices):
        OPEN = "open"
        APPLIED = "applied"
        DISMISSED = "dismissed"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="conflicts", db_index=False)
    study = models.ForeignKey(Study, models.CASCADE, related_name="conflicts", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    differences = models.JSONField(default=list, help_text="Empty where it fits several studies or patients alike.")
    digest = models.CharField(max_length=32, db_index=True, help_text="Of what is held, so that it is held once.")
    held = models.JSONField(default=dict, help_text="What applying it would join to the study, without identifiers.")
    handle = models.CharField(max_length=16, blank=True, db_index=True, help_text="Of the patient whom it names.")
    namesake = models.ForeignKey(Patient, models.CASCADE, null=True, blank=True, related_name="+")
    twin = models.ForeignKey(
        Study, models.CASCADE, null=True, blank=True, related_name="+", help_text="Where its new images went meanwhile."
    )
    run = models.ForeignKey("studies.Import", models.SET_NULL, null=True, blank=True, related_name="conflicts")
    origin = models.TextField(help_text="Its file or row. Like any path, it is for whoever imported.")
    raised = models.DateTimeField(auto_now=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    settled_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")

    objects = ConflictQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="one_conflict_per_claim")]
        indexes = [models.Index(fields=["dataset", "state", "id"])]

    def disputes(self, study: Study) -> bool:
        is_namesakes = self.kind == self.Kind.NAMESAKE and study.patient_id == self.study.patient_id
        return is_namesakes or study.pk in (self.study_id, self.twin_id)

    @property
    def reason(self) -> str:
        *others, last = [DIFFERENCES[each] for each in self.differences] or [""]
        differ = f"the {', '.join(others)} and {last} differ" if others else f"the {last} differs"
        if self.kind == self.Kind.NAMESAKE:
            return f"Another patient has its patient id, but {differ}." if last else "Several patients have its id."
        if self.kind == self.Kind.MERGE:
            return "The hospital's system says that its patient and another are one person."
        if self.kind == self.Kind.CORRECTION:
            return f"Its study is already in the dataset, under another patient: {differ}."
        if not last:
            return "A report's file name fits the studies of several patients."
        whose = "study" if set(self.differences) <= ABOUT_THE_STUDY else "patient"
        return f"A row or report may be about another {whose} than the images: {differ}."

    @property
    def other_identity(self) -> Identity | None:
        """Who the other side is, in a clinical dataset. Show it only to whoever may see the study's own."""
        if self.namesake_id:
            return Identity.objects.filter(study__patient=self.namesake_id).first()
        return Identity(**self.held["identity"]) if "identity" in self.held else None

    @property
    def choices(self) -> tuple[str, str]:
        """What applying and dismissing it mean."""
        if self.kind in (self.Kind.NAMESAKE, self.Kind.MERGE):
            return "One person: join them", "Two people: keep them apart"
        if self.kind == self.Kind.CORRECTION:
            return "Move the study to that patient", "Leave the study as it is"
        return "It is this study's: join it", "It is not: drop it"


ABOUT_THE_STUDY = {Difference.ACCESSION_NUMBER, Difference.STUDY_UID, Difference.DAY}


class WaitingReport(models.Model):
    """A structured report that came before its images. It joins its study, after the same checks, when that arrives."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="waiting_reports", db_index=False)
    digest = models.CharField(max_length=32)
    study_uid = models.CharField(max_length=32, blank=True, help_text="A digest, like `accession`.")
    accession = models.CharField(max_length=32, blank=True)
    handle = models.CharField(max_length=16, blank=True, db_index=True, help_text="Of the patient whom it names.")
    held = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "digest"], name="one_waiting_report_per_text")]

from django.conf import settings
from django.db import models
from django.urls import reverse

from errors import UserError
from studies.patients.identifiers import Identifiers
from studies.splits import Split

SPLIT_CHOICES = [(split.value, split.capitalize()) for split in Split]


class DatasetQuerySet(models.QuerySet["Dataset"]):
    def named(self, name: str) -> "Dataset":
        if dataset := self.filter(name=name).first():
            return dataset
        known = ", ".join(self.values_list("name", flat=True)[:20])
        remedy = f"Choose from {known}." if known else "Make one with `import_studies` or `demo`."
        raise UserError(f"There is no dataset {name!r}. {remedy}")


class Dataset(models.Model):
    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True)
    synthetic = models.BooleanField(default=False)
    clinical = models.BooleanField(default=False, help_text="Keeps its identifiers, and shows them to clinicians.")
    created = models.DateTimeField(auto_now_add=True)

    objects = DatasetQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:dataset", args=[self.pk])


class Patient(models.Model):
    """One person: an issuer and an id, with a name, birth date and sex that agree wherever they are known."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="patients")
    key = models.CharField(max_length=255, db_index=True, help_text="Their pseudonym, the same in every dataset.")
    handle = models.CharField(max_length=16, blank=True, db_index=True, help_text="The keyed digest of their id.")
    person = models.JSONField(default=dict, blank=True, help_text="All that is known of them, as keyed digests.")
    reserved = models.BooleanField(default=False, help_text="A benchmark tests on them, so nothing may train on them.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="one_patient_per_key")]
        indexes = [models.Index(fields=["id"], condition=models.Q(reserved=True), name="reserved_patients")]


class StudyQuerySet(models.QuerySet["Study"]):
    def with_frontal(self) -> "StudyQuerySet":
        return self.filter(frontal_image__isnull=False)

    def with_report(self) -> "StudyQuerySet":
        return self.filter(report__isnull=False)

    def in_split(self, split: str) -> "StudyQuerySet":
        return self if split == "all" else self.filter(split=split)


class Study(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="studies", db_index=False)
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="studies")
    key = models.CharField(max_length=255, help_text="Its name in the dataset; never an identifier of a person.")
    split = models.CharField(max_length=10, choices=SPLIT_CHOICES)
    frontal_image = models.ForeignKey(
        "Image", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The one that a model sees."
    )
    view = models.CharField(max_length=10, blank=True, help_text="Of the frontal image: PA or AP, where known.")
    date = models.DateField(null=True, blank=True)
    time = models.TimeField(null=True, blank=True)
    age = models.PositiveSmallIntegerField(null=True, blank=True)
    sex = models.CharField(max_length=10, blank=True, help_text="female, male or other")
    race = models.CharField(max_length=100, blank=True)
    insurance = models.CharField(max_length=100, blank=True)
    clinical_notes = models.TextField(blank=True)
    attributes = models.JSONField(default=dict, blank=True, help_text="Any other columns, as text.")

    objects = StudyQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "studies"
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="one_study_per_key")]
        indexes = [
            models.Index(fields=["dataset", "id"]),
            models.Index(fields=["dataset", "split", "id"]),
            models.Index(fields=["dataset", "id"], condition=models.Q(frontal_image=None), name="without_frontal"),
        ]

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return reverse("inference:study", args=[self.pk])

    def attribute(self, name: str) -> str:
        """The value by which studies are grouped into strata and subgroups. Age comes in bands of 20 years."""
        if name == "age":
            value = "" if self.age is None else f"{self.age // 20 * 20}–{self.age // 20 * 20 + 19}"
        else:
            value = getattr(self, name) if name in STUDY_ATTRIBUTES else self.attributes.get(name, "")
        return str(value) or "unknown"


STUDY_ATTRIBUTES = ("sex", "age", "race", "insurance", "view")


class Report(models.Model):
    """A study's current report with its addenda, as it follows from the study's `ReportVersion`s."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="report")
    text = models.TextField()
    findings = models.TextField(blank=True, help_text="Also holds the body of a report that has no headings.")
    impression = models.TextField(blank=True)


class Alias(models.Model):
    """A name that a study has outside Overread. Only its keyed digest is kept: enough to match, not to read."""

    class Kind(models.TextChoices):
        ACCESSION = "accession"
        UID = "uid"
        NAME = "name"
        PATH = "path"

    study = models.ForeignKey(Study, models.CASCADE, related_name="aliases")
    kind = models.CharField(max_length=10, choices=Kind)
    digest = models.CharField(max_length=32)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "kind", "study"], name="one_alias_per_digest")]


class Identity(models.Model):
    """Who a study of a clinical dataset is about. Only clinicians see it: ask `studies.access.identities_for`."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="identity")
    patient_name = models.TextField(blank=True)
    patient_id = models.TextField(blank=True)
    issuer = models.TextField(blank=True)
    birth_date = models.DateField(null=True, blank=True)
    accession = models.TextField(blank=True)
    study_uid = models.TextField(blank=True)
    date = models.DateField(null=True, blank=True, help_text="The true one. The study's own is shifted.")

    def identifiers(self, sex: str = "") -> Identifiers:
        births = (self.birth_date,) if self.birth_date else ()
        return Identifiers(self.patient_id, self.issuer, self.patient_name, births, sex, self.accession)

    @property
    def display_name(self) -> str:
        """DICOM's `Family^Given^Middle` as `Family, Given Middle`."""
        family, *others = self.patient_name.partition("=")[0].split("^")
        return ", ".join(filter(None, (family, " ".join(filter(None, others)))))


class Grant(models.Model):
    """A user was given a dataset or, as a reader, only the images of their cases in it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="grants")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="grants")
    whole = models.BooleanField(default=True)
    studies = models.ManyToManyField(Study, blank=True, related_name="+", help_text="The user's cases as a reader.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "dataset"], name="one_grant_per_dataset")]


class Blinding(models.Model):
    """While this row stands, no page shows the user the study's report, labels, drafts or others' answers."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, related_name="blindings")
    reason = models.CharField(max_length=60, help_text="What lifts it, such as `reader_study:3`.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "study", "reason"], name="one_blinding_per_reason")]


class Withdrawal(models.Model):
    """A patient who was erased, and whom no import may bring back. It outlives its dataset."""

    digest = models.CharField(max_length=32, help_text="Keyed, of the patient's key.")
    handle = models.CharField(max_length=16, blank=True, db_index=True, help_text="As the patient had it.")
    issuer = models.CharField(max_length=16, blank=True, help_text="Keyed, so that a namesake is not kept out too.")
    dataset_name = models.CharField(max_length=100, blank=True, help_text="Empty for every dataset.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["digest", "dataset_name", "issuer"], name="one_withdrawal_per_person")
        ]


class WithdrawnName(models.Model):
    """The keyed digest of an erased study's number, key or pixels."""

    withdrawal = models.ForeignKey(Withdrawal, models.CASCADE, related_name="names")
    digest = models.CharField(max_length=32)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "withdrawal"], name="one_name_per_withdrawal")]

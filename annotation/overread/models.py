from django.db import models
from django.urls import reverse

from inference.detectors.models import Detector
from inference.models import ReportModel
from studies.derived import FromStudy
from studies.findings.store import site_vocabulary
from studies.models import Dataset, LabelSet, Study


class OverreadList(models.Model):
    """A dataset's reports, ranked by the chance that they omit any of some findings, by a detector, a model or both."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="overread_lists")
    model = models.ForeignKey(ReportModel, models.CASCADE, null=True, related_name="overread_lists")
    detector = models.ForeignKey(Detector, models.CASCADE, null=True, related_name="overread_lists")
    report_labels = models.ForeignKey(LabelSet, models.CASCADE, related_name="overread_lists")
    findings = models.JSONField()
    calibrations = models.JSONField(help_text="{finding: its calibration when the list was made}")
    size = models.PositiveIntegerField(default=0, help_text="How many reports were looked at.")
    notes = models.JSONField(default=list)
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{' and '.join(map(str, self.scorers))} on {site_vocabulary().listed(self.findings)}"

    def get_absolute_url(self) -> str:
        return reverse("overread:list", args=[self.dataset_id], query={"list": self.pk})

    @property
    def scorers(self) -> list[Detector | ReportModel]:
        return [each for each in (self.detector, self.model) if each]

    def references(self) -> list[str]:
        return sorted({each["reference"] for each in self.calibrations.values()})

    def ranked(self) -> models.QuerySet["Suspect"]:
        return self.suspects.order_by("-chance", "-pk")


class Suspect(FromStudy):
    """A report that leaves at least one of the list's findings unstated."""

    overread_list = models.ForeignKey(OverreadList, models.CASCADE, related_name="suspects", db_index=False)
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    chance = models.FloatField(help_text="That it omits any of them.")
    chances = models.JSONField(help_text="{unstated finding: the chance that it is on the image}")
    denied = models.JSONField(default=list, help_text="Those of them that the report denies.")

    class Meta:
        indexes = [models.Index(fields=["overread_list", "-chance", "-id"], name="suspects_by_chance")]

    def likeliest_first(self) -> list[tuple[str, float]]:
        return sorted(self.chances.items(), key=lambda item: -item[1])

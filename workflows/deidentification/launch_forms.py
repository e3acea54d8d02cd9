from typing import Any

from django import forms

from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm
from usecases.forms import register
from workflows.deidentification.job_kinds import plan_deidentification
from workflows.deidentification.sources import unsafe_columns


@register
class DeidentifyForm(DatasetLaunchForm):
    slug, group, order = "deidentify", "Data", 18
    title = "De-identify a stored dataset"
    purpose = "Take names, numbers, dates and unsafe columns out of studies that an earlier version imported."
    button = "De-identify"
    preview_template = "deidentification/preview.html"

    keep = forms.CharField(label="Columns to keep", required=False, help_text="Their names, between commas.")
    remove_images = forms.BooleanField(
        label="Delete images that have burned-in text", required=False, help_text="Otherwise they are only listed."
    )

    def clean_keep(self) -> list[str]:
        return [name for name in map(str.strip, self.cleaned_data["keep"].split(",")) if name]

    def plan(self) -> Plan:
        return plan_deidentification(**self.cleaned_data)

    def preview(self) -> dict[str, Any]:
        return {"unsafe": unsafe_columns(self.cleaned_data["dataset"], self.cleaned_data["keep"])}

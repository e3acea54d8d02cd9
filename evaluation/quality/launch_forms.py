from typing import Any

from django import forms

from evaluation.quality.degradations import DEFAULTS, KINDS
from evaluation.quality.job_kinds import LONGEST_METHOD_NAME, USUAL_IMAGES, plan_degrading, plan_version_import
from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm
from studies.importing.launch_forms import SourceForm
from studies.importing.sources import sample_of
from usecases.forms import register


@register
class ImportVersionsForm(DatasetLaunchForm, SourceForm):
    slug = "import-versions"
    group = "Data"
    title = "Import processed images"
    purpose = "Add reconstructed, denoised or compressed versions of a dataset's images, for radiologists to rate."
    button = "Import"
    order = 70
    field_order = ["dataset", "method"]
    preview_template = "quality_rating/import_preview.html"

    method = forms.CharField(
        max_length=LONGEST_METHOD_NAME, help_text="A name for what made them. Readers never see it."
    )
    same_scale = forms.BooleanField(
        required=False,
        label="Their numbers are on the original's scale",
        help_text="Each is then shown in its original's window, and not its own.",
    )

    def plan(self) -> Plan:
        given = self.cleaned_data
        return plan_version_import(
            given["dataset"], self.chosen_source(), given["method"], same_scale=given["same_scale"], confined=True
        )

    def preview(self) -> dict[str, Any]:
        if (source := self.source()) is None:
            return {}
        with sample_of(source, confined=True) as tree:
            return {"tree": tree}


@register
class DegradeForm(DatasetLaunchForm):
    slug = "degrade"
    group = "Data"
    title = "Degrade images"
    purpose = "Make noisy, blurred or compressed versions of some images, for radiologists to rate."
    button = "Degrade"
    order = 71

    degradations = forms.CharField(
        initial=" ".join(DEFAULTS),
        help_text="KIND:STRENGTH, apart by spaces. "
        + " ".join(f"For {name} it is {kind.strength}." for name, kind in KINDS.items()),
    )
    images = forms.IntegerField(
        min_value=1, initial=USUAL_IMAGES, help_text="Those that have other versions come first."
    )
    seed = forms.IntegerField(min_value=0, initial=0)

    def plan(self) -> Plan:
        given = self.cleaned_data
        return plan_degrading(given["dataset"], given["degradations"].split(), given["images"], given["seed"])

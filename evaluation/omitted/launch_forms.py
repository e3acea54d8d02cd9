from typing import Any

from django import forms

from accounts.models import User
from evaluation.omitted.job_kinds import OMITTABLE, plan_calibration
from evaluation.omitted.references import SPECIFICITY
from inference.models import ReportModel
from inference.registry import models_for
from jobs.kinds import Plan
from jobs.launch import register
from studies.datasets.forms import DatasetLaunchForm
from studies.findings import TARGET_FINDINGS, finding_name
from studies.models import LabelSet


class SuggestingForm(DatasetLaunchForm):
    """The base of those about what one model finds omitted."""

    model = forms.ModelChoiceField(ReportModel.objects.none(), to_field_name="name", empty_label=None)
    findings = forms.MultipleChoiceField(
        choices=[(finding, finding_name(finding)) for finding in OMITTABLE],
        initial=TARGET_FINDINGS,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["model"].queryset = models_for(user)  # type: ignore[attr-defined]


@register
class CalibrationForm(SuggestingForm):
    slug, group, order = "calibrate", "Evaluation", 30
    title = "Calibrate suggestions"
    purpose = (
        "Turn a model's preferences into probabilities on validation, and set the thresholds of “Possibly omitted”."
    )
    main_fields = ("dataset", "model", "specificity")

    specificity = forms.FloatField(
        initial=SPECIFICITY, help_text="Of images without a finding, the share that gets no suggestion of it."
    )
    reference = forms.CharField(
        required=False, help_text="A label set's name. Left empty, an image reference, or else the reports."
    )

    def plan(self) -> Plan:
        given = self.cleaned_data
        reference = LabelSet.objects.named(given["dataset"], given["reference"]) if given["reference"] else None
        return plan_calibration(given["model"], given["dataset"], reference, given["findings"], given["specificity"])

from collections.abc import Sequence
from typing import Any

from django import forms

from accounts.models import User
from errors import UserError
from evaluation.calibration.job_kinds import plan_calibration
from evaluation.calibration.references import SPECIFICITY
from inference.models import ReportModel, active_model
from inference.registry import models_offered_to
from jobs.models import Plan
from studies.access import datasets_for
from studies.datasets.forms import DatasetLaunchForm
from studies.findings import TARGET_FINDINGS
from studies.findings.store import statable_choices
from studies.models import Dataset, LabelSet
from usecases.forms import register


class SuggestingForm(DatasetLaunchForm):
    """The base of those about what one model finds omitted."""

    model = forms.ModelChoiceField(ReportModel.objects.none(), to_field_name="name", empty_label=None)
    findings = forms.MultipleChoiceField(
        choices=statable_choices,
        initial=TARGET_FINDINGS,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["model"].queryset = models_offered_to(user)  # type: ignore[attr-defined]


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
        _refuse_others_calibration(self.user, given["model"], given["findings"])
        reference = LabelSet.objects.named(given["dataset"], given["reference"]) if given["reference"] else None
        return plan_calibration(given["model"], given["dataset"], reference, given["findings"], given["specificity"])


def _refuse_others_calibration(user: User, model: ReportModel, findings: Sequence[str]) -> None:
    """A model without a dataset is shared, and yet has only one calibration for each finding."""
    replaced = model.calibrations.filter(finding__in=findings)
    if model.dataset or not replaced.exists():
        return
    others = Dataset.objects.exclude(pk__in=datasets_for(user).values("pk"))
    is_active_there = any(active_model(each) == model for each in others.filter(activations__model=model))
    if is_active_there or replaced.filter(dataset__in=others).exists():
        raise UserError(
            f"The calibration of {model} serves a dataset that you were not given. "
            "Ask an administrator to replace it, or calibrate a model that was trained on yours."
        )

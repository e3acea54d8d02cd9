from typing import Any

from django import forms

from accounts.models import User
from inference.detectors.models import Detector
from inference.detectors.stored import detectors_for
from inference.models import ReportModel
from inference.registry import models_offered_to
from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm
from training.guidance.job_kinds import plan_guidance
from usecases.forms import register


@register
class GuideForm(DatasetLaunchForm):
    slug, group, order = "guide", "Training", 40
    title = "Guide a model"
    purpose = "Make a model whose drafts state the findings that pass their operating points, and not the others."

    model = forms.ModelChoiceField(ReportModel.objects.none(), to_field_name="name", empty_label=None)
    detector = forms.ModelChoiceField(
        Detector.objects.none(), to_field_name="name", required=False, empty_label="None: the model's own preference"
    )
    specificity = forms.FloatField(
        required=False, help_text="Of the target findings. Left empty, the detector's own operating points, or 0.9."
    )
    name = forms.CharField(help_text="Of the guided model. One that is made of the same gets the new operating points.")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        writing = models_offered_to(user).filter(guidance="").exclude(backbone="")
        self.fields["model"].queryset = writing  # type: ignore[attr-defined]
        self.fields["detector"].queryset = detectors_for(user)  # type: ignore[attr-defined]

    def plan(self) -> Plan:
        return plan_guidance(**self.cleaned_data)

from typing import Any

from django import forms

from accounts.models import User
from inference.job_kinds import SPLITS, plan_drafts
from inference.models import ReportModel
from inference.registry import models_offered_to
from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm
from usecases.forms import register


@register
class DraftForm(DatasetLaunchForm):
    slug, group, order = "draft", "Evaluation", 5
    title = "Write drafts"
    purpose = "A model drafts reports, which then show beside each study's image."

    model = forms.ModelChoiceField(ReportModel.objects.none(), empty_label=None)
    split = forms.ChoiceField(choices=[(split, split.capitalize()) for split in SPLITS], initial="test")
    limit = forms.IntegerField(required=False, min_value=1, help_text="At most this many studies.")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["model"].queryset = models_offered_to(user).exclude(backbone="")  # type: ignore[attr-defined]

    def plan(self) -> Plan:
        return plan_drafts(*(self.cleaned_data[name] for name in ("dataset", "model", "split", "limit")))

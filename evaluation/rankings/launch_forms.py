from typing import Any

from django import forms

from evaluation.rankings.job_kinds import METHODS, PROMPTS, plan_scoring
from inference.detectors.stored import detectors_for
from inference.models import ReportModel
from inference.registry import models_for
from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm
from studies.datasets.models import SPLIT_CHOICES
from studies.findings import TARGET_FINDINGS
from studies.findings.store import finding_choices
from studies.models import LabelSet
from usecases.forms import register


@register
class ScoreModelForm(DatasetLaunchForm):
    slug = "score-model"
    group = "Evaluation"
    title = "Score a model for rankings"
    purpose = (
        "Run a detector, a classifier, a zero-shot model, a linear probe or a report model over a dataset's images."
    )
    main_fields = ("dataset", "model", "method")

    model = forms.CharField(
        help_text="A hub name such as facebook/dinov2-small, a folder on the worker, or a model's or detector's name."
    )
    method = forms.ChoiceField(choices=list(METHODS.items()))
    name = forms.CharField(required=False, help_text="Of the scores' label set. By default the model and the method.")
    findings = forms.MultipleChoiceField(
        choices=finding_choices,
        initial=TARGET_FINDINGS,
        widget=forms.CheckboxSelectMultiple,
        help_text="A classifier or a detector scores every finding that it knows.",
    )
    split = forms.ChoiceField(
        choices=[("", "Test for a trained report model, else all"), ("all", "All"), *SPLIT_CHOICES], required=False
    )
    only = forms.CharField(label="Only the studies of the label set", required=False)
    labels = forms.CharField(
        label="Fit the probe to the label set", required=False, help_text="By default the labels of the reports."
    )
    classes = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "Enlarged heart=cardiomegaly"}),
        help_text="A classifier's classes, one a line. Those named after a finding need no line.",
    )
    prompt_with = forms.CharField(label="Zero-shot text with the finding", initial=PROMPTS[0])
    prompt_without = forms.CharField(label="Zero-shot text without it", initial=PROMPTS[1])

    def plan(self) -> Plan:
        chosen: dict[str, Any] = dict(self.cleaned_data)
        for field in ("only", "labels"):
            chosen[field] = LabelSet.objects.named(chosen["dataset"], chosen[field]) if chosen[field] else None
        is_ours = ReportModel.objects.filter(name=chosen["model"]).exists()
        if chosen["method"] == "detector":
            detectors_for(self.user).named(chosen["model"])
        elif is_ours or (chosen["method"] == "preference" and "/" not in chosen["model"]):
            models_for(self.user).named(chosen["model"])
        chosen["classes"] = chosen["classes"].splitlines()
        chosen["prompts"] = [chosen.pop("prompt_with"), chosen.pop("prompt_without")]
        return plan_scoring(**chosen)

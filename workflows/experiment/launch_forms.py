from typing import Any

from django import forms

from accounts.models import User
from inference.models import ReportModel
from inference.registry import bare_model, models_offered_to
from jobs.models import Plan
from studies.access import datasets_for
from studies.datasets.forms import DatasetLaunchForm
from studies.findings.store import statable_choices
from studies.models import LabelSet, Source
from training.forms import InDatasetChoiceField, WordsField
from training.presets import PRESETS
from training.runs.launch_forms import require_workers
from usecases.forms import register
from workflows.experiment.design import DEFAULT_METHODS, DEFAULT_RATES, METHODS
from workflows.experiment.job_kinds import plan_experiment
from workflows.experiment.planning import make_design


class NumbersField(WordsField):
    def clean(self, value: Any) -> list[float]:
        return [forms.FloatField().clean(word) for word in super().clean(value)]


def preset_number(kind: type[forms.IntegerField], help_text: str) -> forms.Field:
    return kind(required=False, help_text=help_text, widget=forms.NumberInput({"placeholder": "As in the preset"}))


@register
class ExperimentForm(DatasetLaunchForm):
    slug, group, order = "experiment", "Training", 20
    title = "Run the omission experiment"
    purpose = "Removes a finding from some reports, trains each method on them, and tests on clean labels."
    main_fields = ("dataset", "finding", "rates", "methods", "seeds")

    finding = forms.ChoiceField(choices=statable_choices, initial="pleural_effusion")
    rates = NumbersField(
        required=False,
        label="Omission rates",
        help_text=f"Shares of the positive reports. By default {', '.join(f'{rate:g}' for rate in DEFAULT_RATES)}.",
    )
    methods = forms.MultipleChoiceField(choices=METHODS, initial=DEFAULT_METHODS, widget=forms.CheckboxSelectMultiple)
    seeds = forms.IntegerField(initial=3, min_value=1)
    priors = NumbersField(required=False, label="Wrong priors", help_text="More arms of PU-DPO, such as at 0.4, 0.6.")
    mild = forms.BooleanField(required=False, label="Also remove mentions mostly from mild cases")
    labels = InDatasetChoiceField(empty_label="The truth if it is known, else those of the reports")
    reference = InDatasetChoiceField(
        label="Radiologists' labels", help_text="With these nothing is removed: the omissions are the reports' own."
    )
    folds = forms.IntegerField(initial=1, min_value=1, help_text="More than 1 cross-validates over all patients.")
    split = forms.ChoiceField(
        choices={"test": "Test", "validation": "Validation"}, label="Judged on", help_text="Tune on validation alone."
    )
    start = forms.ModelChoiceField(
        ReportModel.objects.none(), required=False, label="Starting model", empty_label="The default backbone"
    )
    backbone = forms.CharField(required=False, help_text="A hub name or a folder, in place of the starting model.")
    preset = forms.ChoiceField(choices=PRESETS)
    studies = preset_number(forms.IntegerField, "The most to train on.")
    test_studies = preset_number(forms.IntegerField, "The most to judge on.")
    sft_steps = preset_number(forms.IntegerField, "Of the SFT that makes the starting model. 0 starts without one.")
    steps = preset_number(forms.IntegerField, "Of each arm.")
    batch = preset_number(forms.IntegerField, "Pairs in a step.")
    learning_rate = preset_number(forms.FloatField, "Of each arm.")
    beta = preset_number(forms.FloatField, "DPO's β.")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        label_sets = LabelSet.objects.filter(dataset__in=datasets_for(user)).select_related("dataset")
        offered = {
            "labels": label_sets.exclude(source=Source.MODEL),
            "reference": label_sets.filter(source=Source.IMAGE, for_hidden_rates=True),
            "start": models_offered_to(user).exclude(backbone=""),
        }
        for name, queryset in offered.items():
            self.fields[name].queryset = queryset  # type: ignore[attr-defined]
        self.fields["sft_steps"].label = "SFT steps"

    def plan(self) -> Plan:
        choices = dict(self.cleaned_data)
        if backbone := choices.pop("backbone"):
            choices["start"] = bare_model(backbone)
        return plan_experiment(make_design(**choices))

    def launch(self) -> str:
        require_workers()
        return super().launch()

from typing import Any

from django import forms

from jobs.models import Plan
from studies.models import LabelSet, Source
from training.forms import InDatasetChoiceField, TargetsForm
from training.hidden_rates.job_kinds import plan_hidden_rates, plan_scar_check
from training.hidden_rates.models import RateSource
from usecases.forms import register

REFERENCES = LabelSet.objects.filter(source=Source.IMAGE).order_by("dataset", "name")


class ScoringForm(TargetsForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["model"].empty_label = "The dataset's detector, else its latest SFT model"  # type: ignore[attr-defined]


@register
class HiddenRatesForm(ScoringForm):
    slug = "hidden-rates"
    group = "Training"
    order = 41
    title = "Estimate hidden rates"
    purpose = "How often is each subtype there when the report does not state it?"
    button = "Estimate"
    main_fields = ("dataset", "source", "reference")
    field_order = list(main_fields)

    source = forms.ChoiceField(choices=[choice for choice in RateSource.choices if choice[0] != RateSource.TYPED])
    reference = InDatasetChoiceField(
        REFERENCES.filter(for_hidden_rates=True), help_text="The radiologists' labels. BBE needs none."
    )
    stratify_by = forms.CharField(
        required=False, help_text="A rate for each view, age, sex or other column, or for each score-band."
    )
    limit = forms.IntegerField(
        required=False, min_value=2, help_text="The most images that BBE looks at for a subtype."
    )

    def plan(self) -> Plan:
        data = self.cleaned_data
        choices = {name: data[name] for name in ("subtypes", "source", "reference", "stratify_by", "limit", "seed")}
        model = self.chosen_model if data["source"] == RateSource.BBE else None
        return plan_hidden_rates(data["dataset"], model, self.chosen_labels, by_detector=not data["model"], **choices)


@register
class ScarCheckForm(ScoringForm):
    slug = "scar-check"
    group = "Training"
    order = 42
    title = "Check SCAR"
    purpose = "PU-DPO assumes that the cases which reports leave out look like those they state. Do they?"
    button = "Check"
    main_fields = ("dataset", "reference")

    reference = InDatasetChoiceField(REFERENCES, required=True, help_text="Labels that were read from the images.")

    def plan(self) -> Plan:
        data = self.cleaned_data
        return plan_scar_check(
            data["dataset"],
            self.chosen_model,
            self.chosen_labels,
            data["reference"],
            data["subtypes"],
            data["seed"],
            by_detector=not data["model"],
        )

from dataclasses import fields
from typing import Any

from django import forms

from annotation.campaigns.forms import CampaignFields, adjudicators_field
from annotation.reader_study.design import ReaderStudyDesign, draw_sample, set_up
from annotation.reader_study.models import SAMPLED_PURPOSES, Judged
from annotation.reader_study.preview import SUPPOSED_RATES, cautions, demographics, precision
from studies.datasets.forms import DatasetLaunchForm
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.findings.store import statable_choices
from studies.models import LabelSet
from usecases.forms import register


@register
class ReaderStudyForm(CampaignFields, DatasetLaunchForm):
    slug = "reader-study"
    group = "Radiologists"
    title = "Set up a reader study"
    purpose = "Have radiologists read a stratified sample, to measure what its reports omit."
    button = "Open the study"
    order = 10
    preview_template = "reader_study/preview.html"
    main_fields = ("dataset", "name", "used_for", "findings", "per_stratum", "size", "readers", "instructions")
    field_order = [
        *main_fields,
        *("judged", "attributes", "by_finding", "report_labels", "written_percent"),
        *("readers_per_case", "adjudicators", "fewest_readings", "seed"),
    ]

    used_for = forms.ChoiceField(label="What it is for", choices=SAMPLED_PURPOSES, initial=ReaderStudyDesign.purpose)
    findings = forms.MultipleChoiceField(
        choices=statable_choices, initial=ReaderStudyDesign.findings, widget=forms.CheckboxSelectMultiple
    )
    per_stratum = forms.IntegerField(
        label="Patients per stratum, at most", min_value=1, initial=ReaderStudyDesign.per_stratum
    )
    size = forms.IntegerField(
        label="Cases in all, at most", min_value=1, required=False, help_text="Shared evenly among the strata."
    )
    judged = forms.ChoiceField(label="Readers judge", choices=Judged.choices, initial=ReaderStudyDesign.judged)
    attributes = forms.MultipleChoiceField(
        label="Stratify by",
        choices=[(name, name.capitalize()) for name in STUDY_ATTRIBUTES],
        initial=("age", "sex"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    by_finding = forms.ChoiceField(
        label="And by the report's word on",
        choices=lambda: [("", "Nothing"), *statable_choices()],
        initial="pleural_effusion",
        required=False,
    )
    report_labels = forms.CharField(required=False, help_text="A label set's name. Left empty, the dataset's default.")
    written_percent = forms.FloatField(
        label="Cases that also get a written report, in percent",
        min_value=0,
        max_value=100,
        initial=round(ReaderStudyDesign.written_share * 100),
    )
    adjudicators = adjudicators_field()
    fewest_readings = forms.IntegerField(
        label="Readings that a reader needs to count", min_value=1, initial=ReaderStudyDesign.fewest_readings
    )

    class Media:
        css = {"all": ["css/reading.css"]}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["readers_per_case"].initial = ReaderStudyDesign.readers_per_case

    def design(self) -> ReaderStudyDesign:
        given = self.cleaned_data
        labels = LabelSet.objects.named(given["dataset"], given["report_labels"]) if given["report_labels"] else None
        values: dict[str, Any] = given | {
            "purpose": given["used_for"],
            "strata": [*given["attributes"], *filter(None, [given["by_finding"]])],
            "report_labels": labels,
            "written_share": given["written_percent"] / 100,
        }
        return ReaderStudyDesign(**{field.name: values[field.name] for field in fields(ReaderStudyDesign)})

    def preview(self) -> dict[str, Any]:
        design = self.design()
        sample = draw_sample(design)
        return {
            "sample": sample,
            "strata": [(name, one.population, len(one.drawn)) for name, one in sample.strata.items()],
            "case_count": len(sample.studies),
            "demographics": demographics(sample.studies),
            "precision": precision(design, sample),
            "supposed_percents": [round(rate * 100) for rate in SUPPOSED_RATES],
            "notes": cautions(design, sample),
        }

    def launch(self) -> str:
        return set_up(self.design(), self.cleaned_data["readers"], self.cleaned_data["adjudicators"]).get_absolute_url()

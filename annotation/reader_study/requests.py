from typing import Any

from django import forms

from accounts.models import User
from annotation.campaigns.models import Campaign
from annotation.reader_study.design import ReaderStudyDesign, draw_sample, set_up
from annotation.reader_study.preview import SUPPOSED_RATES, cautions, demographics, precision
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.findings.store import statable_choices
from usecases.forms import LaunchForm, launch_page
from usecases.requests import Request


class StrataForm(LaunchForm):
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

    def request(self, **values: Any) -> Request:
        return super().request(
            strata=[*self.cleaned_data["attributes"], *filter(None, [self.cleaned_data["by_finding"]])]
        )


@launch_page(
    "reader-study", "Radiologists", 10, "Set up a reader study", button="Open the study", form=StrataForm,
    main=("dataset", "name", "purpose", "findings", "per_stratum", "size", "readers", "instructions", "questions"),
    preview="reader_study/preview.html",
)  # fmt: skip
class ReaderStudyRequest(ReaderStudyDesign):
    """Have radiologists read a sample, to measure what its reports omit or to teach the models."""

    def open(self) -> Campaign:
        return set_up(self)

    def preview(self, user: User) -> dict[str, Any]:
        sample = draw_sample(self)
        return {
            "sample": sample,
            "strata": [(name, one.population, len(one.drawn)) for name, one in sample.strata.items()],
            "case_count": len(sample.studies),
            "demographics": demographics(sample.studies),
            "precision": precision(self, sample),
            "supposed_percents": [round(rate * 100) for rate in SUPPOSED_RATES],
            "notes": cautions(self, sample),
        }

    def describe_sample(self) -> dict[str, Any]:
        sample = draw_sample(self)
        return {
            "cases": len(sample.studies),
            "written": len(sample.written),
            "strata": {
                name: {"studies": one.population, "cases": len(one.drawn)} for name, one in sample.strata.items()
            },
            "demographics": {name: dict(counts) for name, counts in demographics(sample.studies).items()},
            "intervals": {row.finding: [one.as_json() for one in row.intervals] for row in precision(self, sample)},
            "notes": cautions(self, sample),
        }

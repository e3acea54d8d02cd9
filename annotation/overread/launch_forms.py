from typing import Any

from django import forms

from accounts.models import User
from annotation.campaigns.forms import CampaignFields, adjudicators_field
from annotation.overread.job_kinds import plan_overread
from annotation.overread.models import OverreadList
from annotation.overread.sending import CASES, MOST_CASES, send_top
from annotation.reader_study.design import ReaderStudyDesign
from evaluation.calibration.launch_forms import SuggestingForm
from inference.detectors.models import Detector
from inference.detectors.stored import detectors_for
from inference.job_kinds import SPLITS
from inference.models import ReportModel
from jobs.models import Plan
from studies.access import datasets_for
from studies.models import LabelSet
from training.forms import InDatasetChoiceField
from usecases.forms import LaunchForm, register

BEST = "The best score at hand"


@register
class OverreadForm(SuggestingForm):
    slug, group, order = "overread", "Evaluation", 35
    title = "Overread an archive"
    purpose = "Rank a dataset's reports by the chance that they omit a finding. A model is calibrated first if need be."
    main_fields = ("dataset", "model", "detector", "findings")
    field_order = [*main_fields]

    model = forms.ModelChoiceField(ReportModel.objects.none(), to_field_name="name", required=False, empty_label=BEST)
    detector = forms.ModelChoiceField(Detector.objects.none(), to_field_name="name", required=False, empty_label=BEST)
    split = forms.ChoiceField(choices=[(split, split.capitalize()) for split in SPLITS], initial="all")
    limit = forms.IntegerField(required=False, min_value=1, help_text="At most this many studies.")
    report_labels = forms.CharField(required=False, help_text="A label set's name. Left empty, the dataset's default.")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["detector"].queryset = detectors_for(user)  # type: ignore[attr-defined]

    def plan(self) -> Plan:
        given, dataset = self.cleaned_data, self.cleaned_data["dataset"]
        reports = LabelSet.objects.named(dataset, given["report_labels"]) if given["report_labels"] else None
        return plan_overread(
            dataset,
            given["model"],
            given["findings"],
            reports,
            given["split"],
            given["limit"],
            given["detector"],
            detectors_for(self.user),
        )


@register
class SendTopForm(CampaignFields, LaunchForm):
    slug, group, order = "overread-study", "Radiologists", 15
    title = "Have the top of an overread list read"
    purpose = "A blinded reader study of the likeliest omissions. Being a chosen sample, it never feeds a hidden rate."
    button = "Open the study"
    main_fields = ("overread_list", "size", "name", "readers", "instructions")
    field_order = [*main_fields]

    overread_list = InDatasetChoiceField(required=True, empty_label=None)
    size = forms.IntegerField(
        label="Cases",
        min_value=1,
        max_value=MOST_CASES,
        initial=CASES,
        help_text="One a patient, and none sent before.",
    )
    adjudicators = adjudicators_field()

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        lists = OverreadList.objects.filter(dataset__in=datasets_for(user)).exclude(finished=None)
        self.fields["overread_list"].queryset = lists.select_related("dataset", "model", "detector")  # type: ignore[attr-defined]
        self.fields["readers_per_case"].initial = ReaderStudyDesign.readers_per_case
        self.fields["name"].help_text = "Readers see it, so let it not hint at omissions. Left empty, it is numbered."

    def launch(self) -> str:
        return send_top(**self.cleaned_data).get_absolute_url()

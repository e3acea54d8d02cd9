from django import forms

from jobs.models import Plan
from reporting.drafting.job_kinds import plan_drafting
from studies.datasets.forms import DatasetLaunchForm
from usecases.forms import register


@register
class DraftNewForm(DatasetLaunchForm):
    slug, group, order = "draft-new", "Data", 80
    title = "Fill the worklist"
    purpose = "New studies are drafted unasked. This retries failed drafts, or lets clinicians try reported studies."

    retry = forms.BooleanField(required=False, initial=True, label="Draft again those whose draft failed")
    reported = forms.IntegerField(
        label="Test studies that have a report already",
        min_value=0,
        initial=0,
        help_text="To try the model on an archive. Their reports stay as they are.",
    )

    def plan(self) -> Plan:
        return plan_drafting(**self.cleaned_data)

from django import forms

from jobs.models import Plan
from studies.datasets.forms import NewDatasetLaunchForm
from studies.grants import own_dataset
from usecases.forms import register
from workflows.demo.job_kinds import DESCRIPTION, MOST_STUDIES, NAME, STUDIES, plan_demo


@register
class DemoForm(NewDatasetLaunchForm):
    slug = "demo"
    group = "Data"
    title = "Make the demo"
    purpose = "Draw synthetic chest radiographs with known truth, and reports that omit some of it."
    button = "Make the demo"
    main_fields = ("studies",)

    studies = forms.IntegerField(initial=STUDIES, min_value=1, max_value=MOST_STUDIES)
    seed = forms.IntegerField(initial=0, min_value=0, help_text="Another seed draws other phantoms.")
    dataset = forms.CharField(
        initial=NAME, max_length=100, help_text="Phantoms that it already has are not added again."
    )

    def plan(self) -> Plan:
        return plan_demo(self.cleaned_data["studies"], self.cleaned_data["seed"], self.cleaned_data["dataset"])

    def file_under(self) -> str:
        return own_dataset(self.user, self.cleaned_data["dataset"], synthetic=True, description=DESCRIPTION).name

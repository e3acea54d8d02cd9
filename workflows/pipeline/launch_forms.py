from django import forms

from jobs import lifecycle
from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm
from training.runs.launch_forms import require_workers
from usecases.forms import register
from workflows.pipeline.job_kinds import plan_pipeline


@register
class PipelineForm(DatasetLaunchForm):
    slug, group, order = "pipeline", "Training", 0
    title = "Run the whole pipeline"
    purpose = "A detector, SFT, DPO, PU-DPO, a guided model and their comparison, with this hardware's defaults."
    main_fields = ("dataset",)

    backbone = forms.CharField(
        required=False, help_text="A hub name or a folder. By default, one that suits the hardware."
    )
    encoder = forms.CharField(required=False, help_text="The detector's: a hub name or a folder.")
    steps = forms.IntegerField(required=False, min_value=1, help_text="Of each training of the language model.")
    test_studies = forms.IntegerField(required=False, min_value=1, help_text="At most this many are drafted.")
    seed = forms.IntegerField(
        initial=0, min_value=0, help_text="A pipeline that has run is not run again; another seed is."
    )

    def plan(self) -> Plan:
        return plan_pipeline(**self.cleaned_data)

    def launch(self) -> str:
        plan = self.plan()
        require_workers()
        return lifecycle.take_up_or_create(
            plan, dataset_name=self.cleaned_data["dataset"].name, user=self.user
        ).get_absolute_url()

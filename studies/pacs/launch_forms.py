from django import forms
from django.urls import reverse

from studies.datasets.forms import NewDatasetLaunchForm
from studies.pacs.feeding import dataset_to_feed
from usecases.forms import register


@register
class PullStudiesForm(NewDatasetLaunchForm):
    slug = "pull-studies"
    group = "Data"
    order = 11
    title = "Pull from the PACS"
    purpose = "Search the hospital's archive, and bring in its studies once or as they come."
    button = "Go on to the search"

    clinical = forms.BooleanField(
        label="For clinical use",
        required=False,
        help_text="Keeps names and numbers for clinicians, so that signed reports can go back to the PACS. "
        "Otherwise they are removed.",
    )

    def launch(self) -> str:
        dataset = dataset_to_feed(self.cleaned_data["dataset"], self.cleaned_data["clinical"], self.user)
        return reverse("pacs:search", args=[dataset.pk])

from typing import Any

from django import forms

from annotation.campaigns.forms import CampaignFields
from annotation.quality_rating.design import RatingDesign, draw_trials, set_up_rating
from studies.datasets.forms import DatasetLaunchForm
from usecases.forms import register


@register
class QualityRatingForm(CampaignFields, DatasetLaunchForm):
    slug = "quality-rating"
    group = "Radiologists"
    title = "Set up a quality rating"
    purpose = "Have radiologists judge processed images, without knowing which method made them."
    button = "Open the rating"
    order = 30
    preview_template = "quality_rating/preview.html"
    main_fields = ("dataset", "name", "mode", "methods", "images", "readers", "instructions")
    field_order = [*main_fields]

    mode = forms.ChoiceField(
        label="How they answer",
        choices={"choice": "Choose between two versions, side by side", "scale": "Rate each version from 1 to 5"},
        initial=RatingDesign.mode,
        widget=forms.RadioSelect,
    )
    methods = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One to a line; “original” is one too. Left empty, all that processed the images.",
    )
    images = forms.IntegerField(min_value=1, initial=RatingDesign.images)

    def design(self) -> RatingDesign:
        given = self.cleaned_data
        plain = ("dataset", "mode", "images", "name", "seed", "readers_per_case", "instructions")
        methods = [line.strip() for line in given["methods"].splitlines() if line.strip()]
        return RatingDesign(methods=methods, **{name: given[name] for name in plain})

    def preview(self) -> dict[str, Any]:
        return {"draw": draw_trials(self.design())}

    def launch(self) -> str:
        return set_up_rating(self.design(), self.cleaned_data["readers"]).get_absolute_url()

from typing import Any

from django import forms

from accounts.models import User
from errors import UserError
from inference.detectors.models import Detector
from inference.detectors.stored import detectors_for, require_own
from inference.models import ReportModel
from inference.registry import models_for
from jobs.models import Plan
from studies.access import datasets_for
from studies.models import Dataset
from training.detectors.config import ENCODER, SMALL_NETWORK
from training.detectors.job_kinds import plan_detector, plan_recalibration
from usecases.forms import LaunchForm, register


class DatasetsLaunchForm(LaunchForm):
    dataset = forms.ModelMultipleChoiceField(
        Dataset.objects.none(), label="Datasets", to_field_name="name", widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["dataset"].queryset = datasets_for(user)  # type: ignore[attr-defined]

    def file_under(self) -> str:
        return str(self.cleaned_data["dataset"][0])


@register
class TrainDetectorForm(DatasetsLaunchForm):
    slug = "train-detector"
    group = "Training"
    title = "Train a detector"
    purpose = "Learn from reports to find findings in images, with a probability and a heat map for each."
    main_fields = ("dataset", "name", "encoder")

    name = forms.CharField(max_length=200)
    encoder = forms.CharField(
        initial=ENCODER,
        help_text="A DINOv2, SigLIP or ViT by its hub name or its folder on the worker, or a model's name.",
    )
    image_size = forms.IntegerField(
        required=False, help_text="In pixels. By default the encoder's own, or 224 on a CPU."
    )
    layers = forms.RegexField(
        r"^[0-9]{1,3}( +[0-9]{1,3})*$",
        required=False,
        help_text="Of the encoder, whose outputs are used, such as “6 12”.",
    )
    network = forms.CharField(
        label="Network to fine-tune beside it",
        required=False,
        help_text=f"A hub name, a folder, “encoder” or “none”. By default the encoder on a GPU, else {SMALL_NETWORK}.",
    )
    steps = forms.IntegerField(required=False, help_text="Of fine-tuning. By default by the number of images.")
    seed = forms.IntegerField(initial=0)

    def plan(self) -> Plan:
        chosen: dict[str, Any] = self.cleaned_data | {"layers": list(map(int, self.cleaned_data["layers"].split()))}
        if Detector.objects.finished().filter(name=chosen["name"]).exists():
            raise UserError(f"There is a detector {chosen['name']!r} already. Choose another name.")
        if ReportModel.objects.filter(name=chosen["encoder"]).exists():
            models_for(self.user).named(chosen["encoder"])
        return plan_detector(datasets=list(chosen.pop("dataset")), **chosen)


@register
class CalibrateDetectorForm(DatasetsLaunchForm):
    slug = "calibrate-detector"
    group = "Evaluation"
    title = "Calibrate a detector again"
    purpose = "Draw its curves anew: after radiologists have read studies, or for another hospital's dataset."

    detector = forms.ModelChoiceField(Detector.objects.none(), to_field_name="name", empty_label=None)

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["detector"].queryset = detectors_for(user)  # type: ignore[attr-defined]

    def plan(self) -> Plan:
        require_own(self.user, self.cleaned_data["detector"])
        return plan_recalibration(self.cleaned_data["detector"], list(self.cleaned_data["dataset"]))

"""What training's launch forms have in common."""

from typing import Any

from django import forms
from django.db.models import Q

from accounts.models import User
from inference.models import ReportModel
from inference.registry import models_offered_to
from studies.access import datasets_for
from studies.datasets.forms import DatasetLaunchForm
from studies.models import LabelSet, Source
from training.arguments import default_labels
from training.runs.orders import default_start


class WordsInput(forms.TextInput):
    """A list, typed with spaces or commas between its items. A link may repeat the key instead."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return " ".join(data.getlist(name))


class WordsField(forms.Field):
    widget = WordsInput

    def to_python(self, value: Any) -> list[str]:
        return str(value or "").replace(",", " ").split()


class InDatasetChoiceField(forms.ModelChoiceField):
    def __init__(self, queryset: Any = None, required: bool = False, **options: Any) -> None:
        super().__init__(queryset, required=required, **options)

    def label_from_instance(self, row: Any) -> str:
        return f"{row.dataset}: {row}"


class TargetsForm(DatasetLaunchForm):
    """The base of those for pairs and for hidden rates."""

    model = forms.ModelChoiceField(
        ReportModel.objects.none(),
        to_field_name="name",
        required=False,
        empty_label="The dataset's latest SFT model, else the backbone",
    )
    label_set = InDatasetChoiceField(
        LabelSet.objects.filter(source=Source.REPORT), label="Labels of the reports", empty_label="The default"
    )
    subtypes = WordsField(
        required=False,
        help_text="Such as cardiomegaly/mild, pleural_effusion/small/left, atelectasis. Empty for the paper's.",
    )
    seed = forms.IntegerField(initial=0, min_value=0, max_value=2**31)

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["model"].queryset = models_offered_to(user).exclude(backbone="")  # type: ignore[attr-defined]
        for name, field in self.fields.items():
            if isinstance(field, forms.ModelChoiceField) and field.queryset is not None and name != "dataset":
                granted = Q(dataset__in=datasets_for(user)) | Q(dataset=None)
                field.queryset = field.queryset.filter(granted).select_related("dataset")

    @property
    def chosen_labels(self) -> LabelSet:
        return self.cleaned_data["label_set"] or default_labels(self.cleaned_data["dataset"])

    @property
    def chosen_model(self) -> ReportModel:
        return self.cleaned_data["model"] or default_start(self.cleaned_data["dataset"])

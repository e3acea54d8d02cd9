from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from accounts.models import User
from errors import UserError
from studies.access import datasets_for, is_blinded_in
from studies.grants import own_dataset, require_free_or_own
from studies.models import Dataset
from usecases.forms import LaunchForm


class DatasetLaunchForm(LaunchForm):
    """A launch form about one of the user's datasets, which links name as `?dataset=NAME`."""

    dataset = forms.ModelChoiceField(Dataset.objects.none(), to_field_name="name", empty_label=None)

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["dataset"].queryset = datasets_for(user)  # type: ignore[attr-defined]

    def check_preview_is_open(self) -> None:
        """Previews count labels over the whole dataset, and a small count can give a single study's away."""
        dataset = self.cleaned_data["dataset"]
        if is_blinded_in(self.user, dataset.name):
            raise UserError(f"You are a blinded reader of {dataset}, so previews open once you lock your answers.")


class NewDatasetLaunchForm(LaunchForm):
    """A launch form that makes a dataset, or adds to one of the user's."""

    dataset = forms.CharField(max_length=100, help_text="A new name, or an existing dataset to add to.")

    def clean_dataset(self) -> str:
        name: str = self.cleaned_data["dataset"]
        try:
            require_free_or_own(self.user, name)
        except UserError as error:
            raise forms.ValidationError(str(error)) from error
        return name

    def file_under(self) -> str:
        return own_dataset(self.user, self.cleaned_data["dataset"]).name


class SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFilesField(forms.FileField):
    widget = SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return list(filter(None, (clean_one(file, initial) for file in data or [None])))

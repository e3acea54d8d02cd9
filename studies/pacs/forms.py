from dataclasses import fields
from typing import Any

from django import forms

from jobs.errors import UserError
from studies.pacs.search import RADIOGRAPHS, Search

IDENTIFYING = ("patient_name", "patient_id", "accession")


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))


class SearchForm(forms.Form):
    since = _day("From")
    until = _day("To")
    modalities = forms.CharField(initial=" ".join(RADIOGRAPHS), max_length=60, widget=forms.TextInput({"size": 8}))
    description = forms.CharField(label="Description has", required=False, max_length=64)
    patient_name = forms.CharField(label="Name starts with", required=False, max_length=64)
    patient_id = forms.CharField(required=False, max_length=64, widget=forms.TextInput({"size": 12}))
    accession = forms.CharField(required=False, max_length=64, widget=forms.TextInput({"size": 12}))

    def __init__(self, *args: Any, sees_names: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not sees_names:
            for name in IDENTIFYING:
                del self.fields[name]

    def clean_modalities(self) -> list[str]:
        return str(self.cleaned_data["modalities"]).upper().replace(",", " ").split()

    def search(self) -> Search:
        if not self.is_valid():
            raise UserError("The search has a mistake, which is marked below.")
        return Search(
            **{field.name: self.cleaned_data[field.name] for field in fields(Search) if field.name in self.fields}
        )

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from evaluation.references.choices import BINARY_POLICIES, ChoiceForm, image_reference
from evaluation.references.fusion import METHODS
from evaluation.references.omissions import SEVERITY, OmissionTable
from evaluation.references.rates import COUNTS
from evaluation.votes import Uncertain
from studies.datasets.summary import attributes_of
from studies.findings.store import finding_choices
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source, Study

OPINIONS = LabelSet.objects.exclude(source=Source.MODEL)


class OmissionsForm(ChoiceForm):
    reports = forms.ModelChoiceField(OPINIONS, empty_label=None)
    reference = forms.ModelChoiceField(OPINIONS, empty_label=None)
    finding = forms.ChoiceField(choices=lambda: [("", "All"), *finding_choices()], required=False)
    by = forms.CharField(label="Break down by", required=False, widget=forms.Select)
    uncertain = forms.ChoiceField(label="Uncertain reference", choices=BINARY_POLICIES)

    def __init__(self, dataset: Dataset, query: QueryDict) -> None:
        super().__init__(dataset, query)
        names = dict.fromkeys((SEVERITY, *attributes_of(dataset)))
        self.fields["by"].widget.choices = [("", "nothing"), *((name, name) for name in names)]

    def defaults(self, dataset: Dataset) -> dict[str, Any]:
        return {"reports": report_label_set(dataset), "reference": image_reference(dataset), "uncertain": "negative"}

    def table(self, studies: QuerySet[Study]) -> OmissionTable:
        chosen = self.chosen()
        findings = [chosen["finding"]] if chosen["finding"] else []
        uncertain = Uncertain(chosen["uncertain"])
        return OmissionTable(chosen["reports"], chosen["reference"], studies, uncertain, chosen["by"], findings)


class OmissionCountForm(OmissionsForm):
    finding = forms.ChoiceField(choices=finding_choices)
    group = forms.CharField(required=False, strip=False)
    count = forms.ChoiceField(choices=list(COUNTS.items()))


class AgreementForm(ChoiceForm):
    sets = forms.ModelMultipleChoiceField(OPINIONS, label="Label sets", widget=forms.CheckboxSelectMultiple)
    adjudication = forms.ModelChoiceField(OPINIONS, required=False, empty_label="none")

    def defaults(self, dataset: Dataset) -> dict[str, Any]:
        return {"sets": [image_reference(dataset), report_label_set(dataset)]}


class FusionForm(AgreementForm):
    method = forms.ChoiceField(choices=list(METHODS.items()))
    name = forms.CharField(max_length=255)

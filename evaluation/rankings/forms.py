from typing import Any

from django import forms
from django.db.models import QuerySet

from evaluation.rankings.ranking import Ranking
from evaluation.references.choices import BINARY_POLICIES, ChoiceForm, image_reference
from evaluation.references.forms import OPINIONS
from evaluation.votes import Uncertain
from studies.findings.store import finding_choices
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source, Study


class RankingForm(ChoiceForm):
    reference = forms.ModelChoiceField(OPINIONS, empty_label=None)
    against = forms.ModelMultipleChoiceField(OPINIONS, label="Other references", widget=forms.CheckboxSelectMultiple)
    models = forms.ModelMultipleChoiceField(
        LabelSet.objects.filter(source=Source.MODEL),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none chosen, all are ranked.",
    )
    uncertain = forms.ChoiceField(label="Uncertain counts as", choices=BINARY_POLICIES)
    finding = forms.ChoiceField(choices=lambda: [("", "All"), *finding_choices()], required=False)

    def defaults(self, dataset: Dataset) -> dict[str, Any]:
        return {"reference": image_reference(dataset), "against": report_label_set(dataset), "uncertain": "positive"}

    def label_sets(self) -> list[LabelSet]:
        """All that the ranking may read."""
        chosen = self.chosen()
        models = chosen["models"] or chosen["reference"].dataset.label_sets.filter(source=Source.MODEL)
        return [chosen["reference"], *chosen["against"], *models]

    def ranking(self, studies: QuerySet[Study]) -> Ranking:
        chosen = self.chosen()
        references = list(dict.fromkeys([chosen["reference"], *chosen["against"]]))
        findings = [chosen["finding"]] if chosen["finding"] else []
        return Ranking(references, list(chosen["models"]), studies, Uncertain(chosen["uncertain"]), findings)


class DisagreementForm(ChoiceForm):
    positive_in = forms.ModelChoiceField(OPINIONS)
    negative_in = forms.ModelChoiceField(OPINIONS)
    finding = forms.ChoiceField(choices=finding_choices)
    uncertain = forms.ChoiceField(choices=BINARY_POLICIES)
    disputed = forms.BooleanField(required=False)

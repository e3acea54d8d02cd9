"""Choosing among a dataset's label sets on a page."""

from typing import Any

from django import forms
from django.http import QueryDict

from errors import UserError
from evaluation.votes import Uncertain
from studies.labels.counts import sizes_of
from studies.models import Dataset, LabelSet, Source

CONSENSUS_WORDS = ("truth", "adjudicat", "majority", "fusion")
BINARY_POLICIES = [(Uncertain.NEGATIVE.value, "absent"), (Uncertain.POSITIVE.value, "present")]


def image_reference(dataset: Dataset) -> LabelSet | None:
    """The one to show when nobody chose."""
    return next(iter(image_references(dataset)), None)


def image_references(dataset: Dataset) -> list[LabelSet]:
    """The best first: a fair one before a marked one, a consensus before a single reader, and then the largest."""
    of_images = list(dataset.label_sets.filter(source=Source.IMAGE))
    sizes = sizes_of(of_images)

    def merit(label_set: LabelSet) -> tuple[int, ...]:
        words, size = f"{label_set.name} {label_set.labeler}".lower(), sizes[label_set.pk]
        consensus = (word in words for word in CONSENSUS_WORDS)
        return size > 0, not label_set.caution, not label_set.simulated, *consensus, size

    return sorted(of_images, key=merit, reverse=True)


class ChoiceForm(forms.Form):
    """Read from the query string. What that leaves out takes the form's default."""

    def __init__(self, dataset: Dataset, query: QueryDict) -> None:
        data = query.copy()
        for name, default in self.defaults(dataset).items():
            if name not in data:
                values = default if isinstance(default, list) else [default]
                data.setlist(name, [str(getattr(value, "pk", value)) for value in values if value is not None])
        super().__init__(data)
        for field in self.fields.values():
            if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
                field.queryset = field.queryset.filter(dataset=dataset)

    def defaults(self, dataset: Dataset) -> dict[str, Any]:
        return {}

    def chosen(self) -> dict[str, Any]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise UserError(f"{self[name].label}: {errors[0]}")
        return self.cleaned_data

"""What can be switched on an evaluation without generating again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import QuerySet

from errors import UserError
from evaluation.reports.metrics.sample import Policy, UncertainPolicy, Unmentioned
from evaluation.reports.models import Evaluation, Section
from studies.datasets.summary import totals
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source

REPORTS = "reports"
UNCERTAIN_CHOICES = list(zip(UncertainPolicy, ("Counts as present", "Counts as absent", "Left out"), strict=True))
UNMENTIONED_CHOICES = list(zip(Unmentioned, ("Counts as absent", "Left out"), strict=True))


@dataclass(frozen=True)
class Choices:
    reference: LabelSet | None
    """None stands for the reports, read by the same labeler and in the same section as the drafts."""
    labeler: str
    section: str
    policy: Policy
    baseline: int

    @property
    def reference_name(self) -> str:
        return reference_name(self.reference)

    @property
    def reading(self) -> str:
        return f"Labeler: {self.labeler}. Section: {Section(self.section).label.lower()}. Policy: {self.policy}."

    def __str__(self) -> str:
        return f"Reference: {self.reference_name}. {self.reading}"


def reference_name(reference: LabelSet | None) -> str:
    if reference is None:
        return "the reports"
    return f"{reference.name} ({', '.join([f'{reference.source} labels', *reference.marks])})"


def reference_key(reference: LabelSet | None) -> str:
    return str(reference.pk) if reference else REPORTS


def label_sets_to_judge_by(dataset: Dataset) -> QuerySet[LabelSet]:
    return dataset.label_sets.exclude(source=Source.MODEL).order_by("source", "name")


def references_of(dataset: Dataset) -> list[LabelSet | None]:
    """All that drafts can be judged against. The first is the default."""
    label_sets = list(label_sets_to_judge_by(dataset))
    truth = [each for each in label_sets if (each.name, each.source) == ("truth", Source.IMAGE)]
    has_texts = totals(dataset)["reports"] > 0
    reports: list[LabelSet | None] = [None] if has_texts else list(filter(None, [report_label_set(dataset)]))
    return list(dict.fromkeys([*truth, *reports, *label_sets])) or [None]


def reference_named(dataset: Dataset, name: str) -> LabelSet | None:
    if name == REPORTS and not dataset.label_sets.filter(name=name).exists():
        return None
    reference = LabelSet.objects.named(dataset, name)
    if reference.source == Source.MODEL:
        raise UserError(f"{name} holds a model's output. Choose a label set of the images or the reports.")
    return reference


class ChoicesForm(forms.Form):
    reference = forms.ChoiceField()
    labeler = forms.ChoiceField()
    section = forms.ChoiceField(choices=Section.choices)
    uncertain = forms.ChoiceField(choices=UNCERTAIN_CHOICES)
    unmentioned = forms.ChoiceField(choices=UNMENTIONED_CHOICES)
    baseline = forms.ChoiceField()

    def __init__(self, evaluation: Evaluation, query: Mapping[str, Any]) -> None:
        """A choice that is not made, or no longer exists, takes its first option; the page names what it used."""
        super().__init__({})
        self.references = {reference_key(each): each for each in references_of(evaluation.dataset)}
        options = {
            "reference": [(key, reference_name(each)) for key, each in self.references.items()],
            "labeler": [(name, name) for name in sorted(evaluation.labelers, key=lambda name: name != "rules")],
            "baseline": [(str(each.model_id), each.name) for each in evaluation.candidates.select_related("model")],
        }
        self.picked: dict[str, str] = {}
        for name, field in self.fields.items():
            assert isinstance(field, forms.ChoiceField)
            field.choices = options.get(name, field.choices)
            values = [str(value) for value, _ in field.widget.choices]
            self.picked[name] = query[name] if query.get(name) in values else values[0]
        self.data = self.picked
        if len(options["baseline"]) == 1:
            del self.fields["baseline"]

    def choices(self) -> Choices:
        picked = self.picked
        policy = Policy(picked["uncertain"], picked["unmentioned"])
        reference = self.references[picked["reference"]]
        return Choices(reference, picked["labeler"], picked["section"], policy, int(picked["baseline"]))

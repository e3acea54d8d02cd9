"""The filters of a dataset's study list."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.fields.json import KeyTextTransform
from django.db.models.lookups import Exact

from studies.caching import cached_count_by
from studies.datasets.models import SPLIT_CHOICES
from studies.findings import Label
from studies.findings.store import finding_choices, site_vocabulary
from studies.labels.counts import count_labels
from studies.labels.defaults import report_label_set
from studies.models import Blinding, Dataset, Identity, LabelSet, Source, Study, StudyLabels

UNMENTIONED = "unmentioned"
EXCERPT_CHARACTERS = 240
LACKS = {"report": Q(report=None), "frontal": Q(frontal_image=None)}


class StudySearch(forms.Form):
    q = forms.CharField(label="Report text or study", required=False, max_length=200, widget=forms.SearchInput)
    finding = forms.ChoiceField(choices=lambda: [("", "Any"), *finding_choices()], required=False)
    label = forms.ChoiceField(choices=[(label, label.capitalize()) for label in (*Label, UNMENTIONED)], required=False)
    label_set = forms.ModelChoiceField(LabelSet.objects.none(), required=False, empty_label=None)
    split = forms.ChoiceField(choices=[("", "Any"), *SPLIT_CHOICES], required=False)
    lacks = forms.ChoiceField(
        label="Without", choices=[("", "–"), ("report", "A report"), ("frontal", "A frontal image")], required=False
    )

    def __init__(self, query: dict[str, Any], dataset: Dataset) -> None:
        self.dataset, label_sets = dataset, dataset.label_sets.all()
        default = report_label_set(dataset) or label_sets.exclude(source=Source.MODEL).first()
        super().__init__({"label_set": default.pk if default else ""} | query)
        self.fields["label_set"].queryset = label_sets  # type: ignore[attr-defined]

    def clean(self) -> None:
        finding, label_set = self.cleaned_data.get("finding"), self.cleaned_data.get("label_set")
        if finding and label_set and finding not in label_set.findings:
            noun = site_vocabulary().noun(finding)
            self.add_error("finding", f"{label_set} has no opinion on {noun}. Choose another label set.")

    def filtered(self, studies: QuerySet[Study]) -> QuerySet[Study]:
        """By all but the text."""
        if not self.is_valid():
            return studies.none()
        chosen = self.cleaned_data
        if chosen["finding"]:
            rows = StudyLabels.objects.filter(_labelled(chosen["finding"], self._label), label_set=chosen["label_set"])
            studies = studies.filter(pk__in=rows.values("study"))
        if chosen["split"]:
            studies = studies.filter(split=chosen["split"])
        return studies.filter(LACKS[chosen["lacks"]]) if chosen["lacks"] else studies

    def ways_to_match(self, identities: QuerySet[Identity]) -> list[Q]:
        """Each has an index on Postgres. `identities` are those that the user may see, and so may search."""
        if not (self.is_valid() and (text := self.cleaned_data["q"])):
            return []
        ways = [Q(report__text__icontains=text), Q(key__istartswith=text), Q(patient__key__iexact=text)]
        named = identities.filter(Q(patient_name__icontains=text) | Q(patient_id=text) | Q(accession=text))
        return [*ways, Q(pk__in=named.values("study"))] if self.dataset.clinical else ways

    def cached_count(self, blindings: QuerySet[Blinding]) -> int | None:
        """How many studies fit, where counts are cached: with no text, and one filter at most."""
        if not self.is_valid():
            return 0
        chosen, hidden = self.cleaned_data, blindings.values("study")
        if chosen["q"] or sum(bool(chosen[name]) for name in ("finding", "split", "lacks")) > 1:
            return None
        if chosen["finding"]:
            counts = count_labels(list(filter(None, [chosen["label_set"]])), blindings, [chosen["finding"]])
            return sum(getattr(own.findings[0], self._label) for own in counts)
        studies = self.filtered(self.dataset.studies.all())
        return cached_count_by(self.dataset, studies, "dataset", hidden=hidden, study="pk").total()

    @property
    def _label(self) -> str:
        return str(self.cleaned_data["label"] or Label.PRESENT)


def count_matches(studies: QuerySet[Study], ways: Sequence[Q]) -> int:
    """Reads every match, so it is done only when asked for."""
    first, *others = (studies.filter(way).values("pk") for way in ways or [Q()])
    return first.union(*others).count()


def _labelled(finding: str, label: str) -> Q:
    if label == UNMENTIONED:
        return ~Q(labels__has_key=finding)
    if connection.features.supports_json_field_contains:
        return Q(labels__contains={finding: label})
    return Q(Exact(KeyTextTransform(finding, "labels"), label))


def excerpt(study: Study, searched: str) -> tuple[str, str, str]:
    """The words around the first match, with the match in the middle; without one, how the report begins."""
    if (report := getattr(study, "report", None)) is None:
        return "", "", ""
    if not (searched and (match := re.search(re.escape(searched), report.text, re.IGNORECASE))):
        return "", "", _shortened(report.findings or report.impression or report.text, EXCERPT_CHARACTERS)
    before = _shortened(report.text[: match.start()][::-1], EXCERPT_CHARACTERS // 2)[::-1]
    return before, match[0], _shortened(report.text[match.end() :], EXCERPT_CHARACTERS // 2)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rpartition(" ")[0] + "…"

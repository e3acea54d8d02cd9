"""The worklist's filters and orders, and the study that comes next."""

import re
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import User
from reporting.review import urgency
from reporting.review.access import reviews_for
from reporting.review.claims import claim, free_for
from reporting.review.models import UNSIGNED, Priority, Review, Status
from studies.access import datasets_for, identities_for
from studies.findings.store import site_vocabulary
from studies.models import Study
from studies.patients.identifiers import WORD, any_spelling

STATUSES = {
    "": ("All to report", UNSIGNED),
    "draft": ("With a draft", UNSIGNED & Q(status=Status.DRAFTED)),
    "by_hand": ("To write by hand", UNSIGNED & Q(status__in=(Status.REJECTED, Status.BY_HAND))),
    "rejected": ("Draft rejected", UNSIGNED & Q(status=Status.REJECTED)),
    "mine": ("Opened by me", UNSIGNED),
    "signed": ("Signed", Q(signed__isnull=False)),
}
ORDERS = {
    "": ("Oldest first", ("priority", "arrived")),
    "newest": ("Newest first", ("priority", "-arrived")),
    "finding": ("By finding", ("priority", "acuity", "arrived")),
    "status": ("By status", ("priority", "status", "arrived")),
}
AGES = {
    "": ("Any time", None),
    "today": ("In the last 24 hours", ("arrived__gte", timedelta(days=1))),
    "hour": ("Over an hour ago", ("arrived__lt", timedelta(hours=1))),
    "day": ("Over a day ago", ("arrived__lt", timedelta(days=1))),
    "week": ("Over a week ago", ("arrived__lt", timedelta(weeks=1))),
}
MOST_FOUND = 500


def _choice(label: str, options: Mapping[str, tuple[str, Any]]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[(key, name) for key, (name, _) in options.items()], required=False)


def _findings() -> list[tuple[str, str]]:
    vocabulary = site_vocabulary()
    return [("", "Any"), *vocabulary.choices(urgency.most_pressing_first(vocabulary))]


class Worklist(forms.Form):
    """One user's view of the list. A filter that makes no sense is left out, and named in `errors`."""

    q = forms.CharField(label="Patient or study", required=False, max_length=200, widget=forms.SearchInput)
    status = _choice("Status", STATUSES)
    finding = forms.ChoiceField(choices=_findings, required=False)
    age = _choice("Arrived", AGES)
    dataset = forms.TypedChoiceField(coerce=int, required=False)
    order = _choice("Order", ORDERS)

    def __init__(self, query: Mapping[str, Any], user: User) -> None:
        super().__init__(query)
        self.user, self.datasets = user, list(datasets_for(user).values_list("pk", "name"))
        self.fields["dataset"].choices = [("", "Any"), *self.datasets]  # type: ignore[attr-defined]
        self.is_valid()
        self.chosen: dict[str, Any] = {name: self.cleaned_data.get(name) or "" for name in self.fields}

    @property
    def query(self) -> str:
        """What carries the filters from one study to the next. A search, which may name a patient, stays behind."""
        kept = {name: value for name, value in self.chosen.items() if value and name != "q"}
        return f"?{urlencode(kept)}" if kept and not self.shows_signed else ""

    @property
    def shows_signed(self) -> bool:
        return self.chosen["status"] == "signed"

    def reviews(self) -> QuerySet[Review]:
        """Urgent ones first, in any order; signed ones by their signature, the latest first."""
        chosen = self.chosen
        reviews = reviews_for(self.user).filter(STATUSES[chosen["status"]][1])
        if not self.shows_signed:
            # Every index begins with it, and naming its values lets the database seek in the next column.
            reviews = reviews.filter(priority__in=Priority.values)
        if chosen["status"] == "mine":
            reviews = reviews.filter(claimant=self.user)
        if chosen["q"]:
            reviews = reviews.filter(study__in=self._found(chosen["q"]))
        if chosen["finding"]:
            reviews = reviews.filter(stated__contains=urgency.as_words([chosen["finding"]]))
        if age := AGES[chosen["age"]][1]:
            reviews = reviews.filter(**{age[0]: timezone.now() - age[1]})
        if chosen["dataset"]:
            reviews = reviews.filter(dataset=chosen["dataset"])
        return reviews.order_by(*(("-signed",) if self.shows_signed else ORDERS[chosen["order"]][1]))

    def waiting(self, passed: Collection[int]) -> QuerySet[Review]:
        """Those that the user could open and report now, but for the ones that they have passed over."""
        return self.reviews().filter(UNSIGNED, free_for(self.user)).exclude(pk__in=passed)

    def claim_next(self, passed: Collection[int]) -> Review | None:
        while review := self.waiting(passed).first():
            if claim(review, self.user):
                return review
        return None

    def _found(self, text: str) -> list[int]:
        words = WORD.findall(text)[:6] if not re.search(r"\d", text) else []
        by_name = Q(*(Q(patient_name__regex=any_spelling(word)) for word in words))
        numbers = {text, text.upper()}
        named = identities_for(self.user).filter(
            by_name | Q(patient_id__in=numbers) | Q(accession__in=numbers), study__review__isnull=False
        )
        datasets = [pk for pk, _ in self.datasets]
        by_key = Study.objects.filter(dataset__in=datasets, key=text)
        by_patient = Study.objects.filter(patient__dataset__in=datasets, patient__key=text)
        return [
            *named.order_by("-pk").values_list("study", flat=True)[:MOST_FOUND],
            *by_key.values_list("pk", flat=True),
            *by_patient.values_list("pk", flat=True)[:MOST_FOUND],
        ]

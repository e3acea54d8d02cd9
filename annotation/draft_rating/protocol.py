from typing import Any

from django.db.models import QuerySet
from django.urls import reverse

from accounts.models import User
from annotation.campaigns.models import Case, Kind
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Form, Question
from annotation.draft_rating.models import Matchup
from studies.access import blindings_of
from studies.models import Blinding

RATING = "draft_rating:"
PREFERENCE = Question("preferred", "Which report do you prefer?", {"a": "A", "neither": "Neither", "b": "B"})


@register
class DraftRatingProtocol(Protocol):
    kind = Kind.DRAFT_RATING
    template = "draft_rating/case.html"

    def questions(self, case: Case) -> list[Question]:
        matchup, questions = Matchup.objects.get(case=case), []
        for letter, sentences in sorted(
            (matchup.letter_of(source), own) for source, own in enumerate(matchup.sentences)
        ):
            name, numbered = letter.upper(), {str(number): each for number, each in enumerate(sentences, 1)}
            questions += [
                Question(
                    f"wrong_{letter}", f"Report {name}: mark what is wrong", numbered, False, given_as=Form.SEVERAL
                ),
                Question(f"missing_{letter}", f"Missing from {name}, one on each line", required=False),
                Question(f"signable_{letter}", f"Could {name} be signed as it is?", {"yes": "Yes", "no": "No"}),
            ]
        return [*questions, PREFERENCE]

    def context(self, case: Case) -> dict[str, Any]:
        return {"has_lists": True}

    def results_url(self) -> str:
        return reverse("draft_rating:results", args=[self.campaign.pk])

    @property
    def blinding_reason(self) -> str:
        return f"{RATING}{self.campaign.pk}"

    def barring(self, user: User) -> QuerySet[Blinding]:
        return blindings_of(user).exclude(reason__startswith=RATING)

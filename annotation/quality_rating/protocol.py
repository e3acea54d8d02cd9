from django.db.models import QuerySet
from django.urls import reverse

from accounts.models import User
from annotation.campaigns.models import Case, Kind
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Question
from studies.models import Blinding

USABILITY = Question(
    "usability",
    "How usable is this image for diagnosis?",
    {"1": "Unusable", "2": "Poor", "3": "Adequate", "4": "Good", "5": "Excellent"},
)
CHOICE = Question("choice", "Which is more usable for diagnosis?", {"a": "A", "same": "Equal", "b": "B"})
SHARE_FOR_LEFT = {"a": 1.0, "same": 0.5, "b": 0.0}


class QualityProtocol(Protocol):
    template = "quality_rating/case.html"

    @property
    def shows_original(self) -> bool:
        return False

    def results_url(self) -> str:
        return f"{reverse('quality_rating:results', args=[self.campaign.dataset_id])}?rating={self.campaign.pk}"

    def barring(self, user: User) -> QuerySet[Blinding]:
        """A reader sees nothing but the image."""
        return Blinding.objects.none()


@register
class ScaleProtocol(QualityProtocol):
    kind = Kind.QUALITY_SCALE

    def questions(self, case: Case) -> list[Question]:
        return [USABILITY]


@register
class ChoiceProtocol(QualityProtocol):
    kind = Kind.QUALITY_CHOICE

    def questions(self, case: Case) -> list[Question]:
        return [CHOICE]

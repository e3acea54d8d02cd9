"""What sets one kind of campaign apart. A kind registers its protocol from a module named `protocol`."""

import random
from typing import Any, ClassVar, TypeVar

from django.db.models import Q, QuerySet

from accounts.models import User
from annotation.campaigns.models import Assignment, Campaign, Case, Reader
from annotation.campaigns.questions import Question
from jobs.discovery import import_from_every_app
from studies.access import blindings_of
from studies.models import Blinding


class Protocol:
    kind: ClassVar[str]
    template: ClassVar[str]
    """Extends campaigns/case.html."""
    passes_on_skipped: ClassVar[bool] = False
    """Whether a case that was skipped goes to one more reader."""
    shows_solution: ClassVar[bool] = False
    """Whether a submitted case is shown once more, and is then final."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign

    def questions(self, case: Case) -> list[Question]:
        raise NotImplementedError

    def results_url(self) -> str:
        raise NotImplementedError

    def context(self, case: Case) -> dict[str, Any]:
        """What the template needs beside the case."""
        return {}

    @property
    def shows_image(self) -> bool:
        return True

    @property
    def shows_original(self) -> bool:
        """Whether a reader needs the study's own images, and not versions that the protocol serves."""
        return self.shows_image

    @property
    def blinding_reason(self) -> str:
        """Set where taking part blinds a reader to the cases."""
        return ""

    def barring(self, user: User) -> QuerySet[Blinding]:
        """The blindings that showing the user one of its cases would break."""
        return blindings_of(user)

    def qualification_for(self, user: User) -> Campaign | None:
        """The practice cases that they must pass before they join."""
        return None

    def void_readers(self) -> list[int]:
        """Those whose readings will never count, so that their cases need others."""
        return []

    def in_order(self, reader: Reader, cases: list[int]) -> list[int]:
        random.Random(f"{self.campaign.seed}/{reader.user.username}").shuffle(cases)
        return cases

    def closed_to(self, reader: Reader) -> Q:
        """Which of the reader's own cases they cannot open just now."""
        return Q()

    def remark_on(self, reader: Reader) -> str:
        """Beside their progress."""
        return ""

    def after_reading(self, assignment: Assignment) -> None:
        """Brings what depends on the answers up to date, in the transaction that stored them."""

    def after_change(self) -> None:
        """The same for all cases at once, after readers have come or gone, or the campaign has closed."""


ProtocolType = TypeVar("ProtocolType", bound=type[Protocol])
_protocols: dict[str, type[Protocol]] = {}


def register(protocol: ProtocolType) -> ProtocolType:
    _protocols[protocol.kind] = protocol
    return protocol


def protocol_of(campaign: Campaign) -> Protocol:
    import_from_every_app("protocol")
    return _protocols[campaign.kind](campaign)

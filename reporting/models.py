"""Django looks for models here; each workflow keeps its own. Tables keep their released names."""

from reporting.exchange.models import Delivery, SendOnSigning
from reporting.feedback.models import Change
from reporting.live_overread.models import Overread, OverreadQueue
from reporting.review.models import Addendum, Communication, Decision, Macro, Rejection, Review, SignedReport

__all__ = [
    "Addendum",
    "Change",
    "Communication",
    "Decision",
    "Delivery",
    "Macro",
    "Overread",
    "OverreadQueue",
    "Rejection",
    "Review",
    "SendOnSigning",
    "SignedReport",
]

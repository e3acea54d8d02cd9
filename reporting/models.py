"""Django looks for models here; each workflow keeps its own. Tables keep their released names."""

from reporting.exchange.models import Delivery, SendOnSigning
from reporting.feedback.models import Change
from reporting.review.models import Addendum, Decision, Rejection, Review, SignedReport

__all__ = ["Addendum", "Change", "Decision", "Delivery", "Rejection", "Review", "SendOnSigning", "SignedReport"]

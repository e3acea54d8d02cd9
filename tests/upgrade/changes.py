"""Where a migration moves or rewrites what a release stored, this says how to tell that nothing was lost.

A key is `app.model`, or `app.model.column` with Django's `attname`. Its function takes a row as the release stored it,
a dict of JSON values, and says whether today's database holds the same fact. All else must be unchanged.
"""

from evaluation.reports.models import EvaluatedStudy
from reporting.models import Review
from reporting.review.urgency import LEAST_ACUTE
from studies.findings import CHEXPERT_FINDINGS


def states_the_findings_of_its_bits(old):
    stated = {slug for bit, slug in enumerate(CHEXPERT_FINDINGS) if old["stated"] >> bit & 1}
    return set(Review.objects.get(pk=old["id"]).stated_findings) == stated


def is_as_acute(old):
    return Review.objects.get(pk=old["id"]).acuity == (old["acuity"] if old["stated"] else LEAST_ACUTE)


MOVED_TO_REPORTING = [
    "Addendum",
    "Change",
    "Decision",
    "Delivery",
    "Rejection",
    "Review",
    "SendOnSigning",
    "SignedReport",
]
CHANGES = {
    "evaluation.evaluation_studies": lambda old: EvaluatedStudy.objects.filter(**old).exists(),
    "annotation.review.stated": states_the_findings_of_its_bits,
    "annotation.review.acuity": is_as_acute,
}

"""Where a migration moves or rewrites what a release stored, this says how to tell that nothing was lost.

A key is `app.model`, or `app.model.column` with Django's `attname`. Its function takes a row as the release stored it,
a dict of JSON values, and says whether today's database holds the same fact. All else must be unchanged.
"""

from evaluation.reports.models import EvaluatedStudy
from inference.models import ReportModel
from jobs.models import Job
from reporting.models import Review
from reporting.review.urgency import LEAST_ACUTE
from studies.findings import CHEXPERT_FINDINGS
from studies.models import Dataset, Import


def states_the_findings_of_its_bits(old):
    stated = {slug for bit, slug in enumerate(CHEXPERT_FINDINGS) if old["stated"] >> bit & 1}
    return set(Review.objects.get(pk=old["id"]).stated_findings) == stated


def is_as_acute(old):
    return Review.objects.get(pk=old["id"]).acuity == (old["acuity"] if old["stated"] else LEAST_ACUTE)


def keeps_its_values(table):
    """Arguments are flattened and renamed. Yes and no may swap with their name, and a dataset's name becomes its id."""

    def values(arguments):
        for value in arguments.values():
            yield from values(value) if isinstance(value, dict) else [value] * (not isinstance(value, bool))

    def is_kept(old):
        new = table.objects.get(pk=old["id"]).arguments
        kept = [*values(new), *Dataset.objects.filter(pk=new.get("dataset_id")).values_list("name", flat=True)]
        return all(value in kept for value in values(old["arguments"]))

    return is_kept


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
    "jobs.job.arguments": keeps_its_values(Job),
    "studies.import.arguments": keeps_its_values(Import),
    "evaluation.evaluation_studies": lambda old: EvaluatedStudy.objects.filter(**old).exists(),
    "annotation.review.stated": states_the_findings_of_its_bits,
    "annotation.review.reason": lambda old: Review.objects.get(pk=old["id"]).reason == old["reason"],
    "inference.reportmodel.method": lambda old: (
        ReportModel.objects.get(pk=old["id"]).get_method_display() == old["method"]
    ),
    "annotation.review.acuity": is_as_acute,
}

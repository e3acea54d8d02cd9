"""Saving a report as it is typed."""

from dataclasses import dataclass

from django.db import transaction

from accounts.models import User
from errors import UserError
from inference.responses import Response
from reporting.review.claims import claim, full_name
from reporting.review.models import Review
from studies.reports.sections import refuse_long_report


class Overtaken(UserError):
    """The page is behind: the study was changed, claimed or signed elsewhere."""


@dataclass(frozen=True)
class ReportEdit:
    """The whole text as a page has it, and the version that the page last knew to be stored.

    A page counts versions itself and names its tab. So it can go on after a save whose answer never came, and a
    request that comes late or twice changes nothing.
    """

    findings: str
    impression: str
    base: int
    version: int = 0
    tab: str = ""
    seconds: float = 0.0

    def matches(self, review: Review) -> bool:
        return (self.findings, self.impression) == (review.findings, review.impression)


def as_typed(text: str) -> str:
    """With line ends as a browser's text field has them."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


@transaction.atomic
def save_edit(review: Review, user: User, edit: ReportEdit) -> None:
    refuse_long_report(Response(edit.findings, edit.impression).report)
    lock(review, user)
    follows_own_edit = bool(edit.tab) and edit.tab == review.tab
    if not (follows_own_edit or edit.base == review.version or edit.matches(review)):
        raise Overtaken("This report was changed elsewhere after you opened it.")
    if edit.version > review.version or not (follows_own_edit or edit.matches(review)):
        review.findings, review.impression = edit.findings, edit.impression
        review.version, review.tab = max(edit.version, review.version + 1), edit.tab
    review.seconds = max(review.seconds, edit.seconds)
    review.save()


def lock_as_shown(review: Review, user: User, edit: ReportEdit | None) -> None:
    """Saves the edit, and makes sure that what follows acts on the very text that the user has in front of them."""
    if edit is None:
        lock(review, user)
        return
    save_edit(review, user, edit)
    if not edit.matches(review):
        raise Overtaken("This report was changed after this request was made.")


def lock(review: Review, user: User) -> None:
    """Renewing the claim locks the row until the transaction ends."""
    if claim(review, user):
        return
    if review.is_signed:
        raise Overtaken(f"{review.study.signed_report.signer_name} has signed this report.")
    raise Overtaken(f"{full_name(review.claimant) if review.claimant else 'Somebody else'} is reporting this study.")


def replace_text(review: Review, findings: str, impression: str) -> None:
    """A change that the server makes, which leaves every open page behind."""
    review.findings, review.impression = findings, impression
    review.version, review.tab = review.version + 1, ""

"""The clinician's side of "Possibly omitted": what is offered, and accepting or dismissing it."""

from dataclasses import dataclass

from django.db import transaction

from accounts.models import User
from annotation.review.editing import Edit, Overtaken, hold, hold_as_shown, replace_text
from annotation.review.models import Decision, Review, Status
from evaluation.omitted.suggestions import PossibleOmission, possibly_omitted
from inference.responses import Response
from jobs.errors import UserError
from studies.findings import Subtype
from studies.reports.edits import contradicts, state_subtype
from studies.reports.sentences import sentence_spans
from studies.reports.wording import phrase_for, sentence_for


@dataclass(frozen=True)
class Suggestion:
    omission: PossibleOmission
    findings: str
    impression: str
    """The report as accepting would leave it."""
    added: list[str]
    removed: list[str]

    @property
    def percent(self) -> str:
        return "over 99%" if self.omission.probability > 0.99 else f"{self.omission.probability:.0%}"


def open_suggestions(review: Review) -> list[Suggestion]:
    """For the text as it is stored. One that has been decided never comes back."""
    if review.status != Status.DRAFTED or review.draft is None:
        return []
    omissions = possibly_omitted(review.draft.model, review.study, Response(review.findings, review.impression).report)
    decided = set(review.decisions.values_list("finding", flat=True)) if omissions else set()
    return [_suggestion(review, omission) for omission in omissions if omission.finding not in decided]


@transaction.atomic
def decide(
    review: Review, user: User, finding: str, accepted: bool, edit: Edit | None = None, simulated: bool = False
) -> Decision:
    hold(review, user)
    if earlier := review.decisions.filter(finding=finding).first():
        if (earlier.clinician, earlier.accepted) != (user, accepted):
            raise Overtaken("This suggestion was decided elsewhere after you opened the study.")
        return earlier
    hold_as_shown(review, user, edit)
    suggestion = next((each for each in open_suggestions(review) if each.omission.finding == finding), None)
    if suggestion is None or review.draft is None:
        raise UserError("That is no longer suggested: the report may state it already.")
    if accepted:
        replace_text(review, suggestion.findings, suggestion.impression)
        review.save()
    return review.decisions.create(
        model=review.draft.model,
        finding=finding,
        probability=suggestion.omission.probability,
        accepted=accepted,
        clinician=user,
        simulated=simulated,
    )


def _suggestion(review: Review, omission: PossibleOmission) -> Suggestion:
    """The impression is touched only where it would contradict the findings."""
    subtype = Subtype(omission.finding)
    findings, impression = state_subtype(review.findings, subtype), review.impression
    if contradicts(impression, subtype):
        impression = state_subtype(impression, subtype).replace(sentence_for(subtype), phrase_for(subtype), 1)
    old, new = _sentences(review.findings, review.impression), _sentences(findings, impression)
    added, removed = [each for each in new if each not in old], [each for each in old if each not in new]
    return Suggestion(omission, findings, impression, added, removed)


def _sentences(*sections: str) -> list[str]:
    return list(dict.fromkeys(text[start:end] for text in sections for start, end in sentence_spans(text)))

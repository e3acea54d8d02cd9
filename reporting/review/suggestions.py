"""The clinician's side of "Possibly omitted": what is offered, and accepting or dismissing it."""

from dataclasses import dataclass

from django.db import transaction

from accounts.models import User
from errors import UserError
from evaluation.calibration.suggestions import PossibleOmission, as_percent, possibly_omitted
from inference.responses import Response
from reporting.review.editing import Overtaken, ReportEdit, lock, lock_as_shown, replace_text
from reporting.review.models import Decision, Review, Status
from studies.findings import Subtype, Vocabulary
from studies.findings.store import site_vocabulary
from studies.reports.edits import contradicts, room_for, state_subtype, with_statement
from studies.reports.passages import EditableText
from studies.reports.wording import phrase_for, sentence_for


@dataclass(frozen=True)
class Suggestion:
    omission: PossibleOmission
    findings: str
    impression: str
    """The report as accepting would leave it."""
    added: list[str]
    changed: list[tuple[str, str]]
    """Each sentence that loses a denial, before and after."""
    contradicting: list[str]
    """Sentences whose denial cannot be parted from their other words. They stay, for the clinician to mend."""

    @property
    def percent(self) -> str:
        return as_percent(self.omission.probability)


def open_suggestions(review: Review) -> list[Suggestion]:
    """For the text as it is stored. One that has been decided never comes back."""
    if review.status != Status.DRAFTED or review.draft is None:
        return []
    omissions = possibly_omitted(review.draft.model, review.study, Response(review.findings, review.impression).report)
    decided = set(review.decisions.values_list("finding", flat=True)) if omissions else set()
    return [_suggestion(review, omission) for omission in omissions if omission.finding not in decided]


@transaction.atomic
def decide(
    review: Review, user: User, finding: str, accepted: bool, edit: ReportEdit | None = None, simulated: bool = False
) -> Decision:
    lock(review, user)
    if earlier := review.decisions.filter(finding=finding).first():
        if (earlier.clinician, earlier.accepted) != (user, accepted):
            raise Overtaken("This suggestion was decided elsewhere after you opened the study.")
        return earlier
    lock_as_shown(review, user, edit)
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


def own_words(review: Review) -> tuple[str, str]:
    """The findings and the impression, less the sentences that the draft or one of its suggestions wrote."""
    assert review.draft
    vocabulary, versions = site_vocabulary(), [(review.draft.findings, review.draft.impression)]
    for finding in review.decisions.filter(accepted=True).order_by("pk").values_list("finding", flat=True):
        versions.append(_stating(*versions[-1], Subtype(finding), vocabulary))
    models = {" ".join(sentence.split()) for version in versions for sentence in _sentences(*version)}
    findings, impression = EditableText.parse(review.findings), EditableText.parse(review.impression)
    for passage in (findings, impression):
        for index, sentence in enumerate(passage.sentences):
            if " ".join(sentence.split()) in models:
                passage.replace(index, "")
    return findings.text(), impression.text()


def _suggestion(review: Review, omission: PossibleOmission) -> Suggestion:
    subtype, vocabulary = Subtype(omission.finding), site_vocabulary()
    sections = _stating(review.findings, review.impression, subtype, vocabulary)
    left = _sentences(*sections)
    added = [worded(subtype, vocabulary=vocabulary) for worded in (sentence_for, phrase_for)]
    changed = [
        (sentence, room_for(subtype, vocabulary).of_passage(sentence).text())
        for sentence in _sentences(review.findings, review.impression)
        if sentence not in left
    ]
    return Suggestion(
        omission,
        *sections,
        added=[sentence for sentence, section in zip(added, sections, strict=True) if sentence in section],
        changed=[(old, new) for old, new in changed if old != new],
        contradicting=[sentence for sentence in left if contradicts(sentence, subtype, vocabulary)],
    )


def _stating(findings: str, impression: str, subtype: Subtype, vocabulary: Vocabulary) -> tuple[str, str]:
    """The impression is touched only where it would contradict the findings."""
    if contradicts(impression, subtype, vocabulary):
        summary = phrase_for(subtype, vocabulary=vocabulary)
        impression = with_statement(impression, room_for(subtype, vocabulary), summary, summary)
    return state_subtype(findings, subtype, vocabulary), impression


def _sentences(*sections: str) -> list[str]:
    return list(dict.fromkeys(sentence for text in sections for sentence in EditableText.parse(text).sentences))

"""A reader's cases, and saving what they answer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet

from annotation.campaigns.membership import share_out
from annotation.campaigns.models import Assignment, Reader, Reading
from annotation.campaigns.protocols import protocol_of
from annotation.campaigns.questions import SKIP, Answers, Question, checked, require_complete, standing
from errors import UserError


@dataclass(frozen=True)
class AnswerEdit:
    """What a page sends. Only the `changed` answers are stored, so a second tab cannot undo the first one's work."""

    shown: Mapping[str, str]
    changed: Collection[str] = ()
    flagged: bool | None = None
    seconds: float = 0.0


def cases_of(reader: Reader) -> QuerySet[Assignment]:
    """In the reader's order, without those that would show what they are blinded to."""
    barred = protocol_of(reader.campaign).barring(reader.user).values("study")
    return reader.assignments.exclude(case__study__in=barred).order_by("position")


def open_cases(reader: Reader) -> QuerySet[Assignment]:
    closed = protocol_of(reader.campaign).closed_to(reader) if reader.may_answer else Q()
    return cases_of(reader).exclude(closed)


def is_final(assignment: Assignment) -> bool:
    solved = assignment.reading_id is not None and protocol_of(assignment.reader.campaign).shows_solution
    return solved or not assignment.reader.may_answer


def next_case(reader: Reader, after: Assignment | None = None) -> Assignment | None:
    """The first one left to do from here on, else from the start."""
    if not reader.may_answer:
        return None
    waiting = open_cases(reader).filter(done=False).select_related("case__study")
    if after is None:
        return waiting.first()
    return waiting.filter(position__gt=after.position).first() or waiting.exclude(pk=after.pk).first()


def questions_of(assignment: Assignment) -> list[Question]:
    return [*protocol_of(assignment.reader.campaign).questions(assignment.case), SKIP]


@transaction.atomic
def save_answers(assignment: Assignment, edit: AnswerEdit) -> None:
    """Waits for no other reader. Only an adjudication's cases can be changed by what others submit."""
    _hold(assignment, whole_campaign=assignment.reader.campaign.parent_id is not None)
    questions = questions_of(assignment)
    changes = {name: answer for name, answer in checked(questions, edit.shown).items() if name in edit.changed}
    assignment.answers = {name: answer for name, answer in (assignment.answers | changes).items() if answer}
    if changes and assignment.reading:
        assignment.done = standing(questions, assignment.answers) == assignment.reading.answers
        if not assignment.done and is_final(assignment):
            raise UserError("You have seen this case's solution, so your answers stand.")
    if edit.flagged is not None:
        assignment.flagged = edit.flagged
    assignment.seconds += edit.seconds
    assignment.opened = True
    assignment.save()


@transaction.atomic
def submit(assignment: Assignment, shown: Mapping[str, str]) -> None:
    """Makes the saved answers a reading, if they are the ones that the reader has in front of them."""
    _hold(assignment, whole_campaign=True)
    questions = questions_of(assignment)
    answers = standing(questions, assignment.answers)
    if answers != standing(questions, checked(questions, shown)):
        raise UserError("This case was changed in another tab. Check the answers, then submit again.")
    require_complete(questions, answers)
    if store_reading(assignment, answers):
        protocol = protocol_of(assignment.reader.campaign)
        protocol.after_reading(assignment)
        if SKIP.name in answers and protocol.passes_on_skipped:
            share_out(protocol.campaign)


def store_reading(assignment: Assignment, answers: Answers) -> bool:
    """Whether this made a revision: submitting the same answers twice makes one."""
    latest = assignment.reading
    is_new = latest is None or latest.answers != answers
    if is_new:
        assignment.reading = Reading.objects.create(
            assignment=assignment,
            revision=latest.revision + 1 if latest else 1,
            answers=answers,
            skipped=SKIP.name in answers,
            seconds=assignment.seconds,
        )
    assignment.answers = assignment.answers or answers
    assignment.done = assignment.opened = True
    assignment.save()
    return is_new


def _hold(assignment: Assignment, whole_campaign: bool) -> None:
    reader = assignment.reader
    if whole_campaign:
        reader.campaign.lock()
    reader.lock()
    if not reader.may_answer:
        ended = f"{reader.campaign} has closed" if reader.campaign.closed else "Your answers are locked"
        raise UserError(f"{ended}, so nothing more can be changed.")
    try:
        assignment.refresh_from_db(fields=["answers", "flagged", "seconds", "reading", "done"])
    except Assignment.DoesNotExist:
        raise UserError("This case is no longer yours to read. Go on from your list.") from None

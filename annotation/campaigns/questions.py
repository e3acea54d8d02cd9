"""What a reader is asked about a case, and which answers are in order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from annotation.campaigns.marks import parse_marks
from errors import UserError

LONGEST_TEXT = 20_000
NUMBER = re.compile(r"-?[0-9]{1,12}(?:\.[0-9]{1,12})?")
Answers = dict[str, str]


class Form(StrEnum):
    CHOICE = "choice"
    SEVERAL = "several"
    """Any number of the choices, with spaces between them."""
    NUMBER = "number"
    TEXT = "text"
    MARKS = "marks"


@dataclass(frozen=True)
class Question:
    name: str
    text: str
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each value with its wording, in the order of the digit keys."""
    required: bool = True
    follows: str = ""
    follows_on: tuple[str, ...] = ()
    """It is asked only where the question that it follows has one of these answers."""
    hint: str = ""
    given_as: Form | None = None
    """By default a choice, or without choices a text."""

    @property
    def form(self) -> Form:
        return self.given_as or (Form.CHOICE if self.choices else Form.TEXT)

    def is_possible(self, answer: str) -> bool:
        """A number is checked on submission, since it is saved while it is being typed."""
        if self.form == Form.MARKS:
            return all(mark.finding in ("", *self.choices) for mark in parse_marks(answer))
        given = answer.split() if self.form == Form.SEVERAL else [answer]
        return not self.choices or set(given) <= self.choices.keys()

    def in_words(self, answer: str) -> str:
        if self.form == Form.MARKS:
            return ", ".join(mark.kind for mark in parse_marks(answer))
        given = answer.split() if self.form == Form.SEVERAL else [answer]
        return " ".join(self.choices.get(each, each) for each in given)

    def applies(self, answers: Answers) -> bool:
        return not self.follows or answers.get(self.follows) in self.follows_on


SKIP = Question(
    "skip", "Why skip this case?", {"unreadable": "Unreadable", "wrong_body_part": "Wrong body part"}, required=False
)


def checked(questions: Sequence[Question], given: Mapping[str, str]) -> Answers:
    """The given answers to these questions, blank ones included. Anything else that was given is left out."""
    answers = {}
    for question in questions:
        if question.name not in given:
            continue
        answer = given[question.name].replace("\0", "").replace("\r\n", "\n")
        if answer and len(answer) <= LONGEST_TEXT and not question.is_possible(answer):
            raise UserError(f"“{answer[:40]}” is no answer to “{question.text}”. Reload the page and answer again.")
        if len(answer) > LONGEST_TEXT:
            raise UserError(f"“{question.text}” is longer than {LONGEST_TEXT:,} characters. Shorten it.")
        answers[question.name] = answer
    return answers


def standing(questions: Sequence[Question], answers: Answers) -> Answers:
    """Those that a submission would keep: a reason to skip alone, else the answers to the questions that apply."""
    if reason := answers.get(SKIP.name):
        return {SKIP.name: reason}
    texts = {
        question.name: answers.get(question.name, "").strip() for question in questions if question.applies(answers)
    }
    return {name: text for name, text in texts.items() if text}


def require_complete(questions: Sequence[Question], answers: Answers) -> None:
    if SKIP.name in answers:
        return
    for question in questions:
        if question.required and question.applies(answers) and question.name not in answers:
            raise UserError(f"“{question.text}” needs an answer.")
        if question.form == Form.NUMBER and not NUMBER.fullmatch(answers.get(question.name, "0")):
            raise UserError(f"“{question.text}” takes a number, such as 12.5.")
    if not answers:
        raise UserError("Answer at least one question, or skip the case.")


def in_words(questions: Sequence[Question], answers: Answers) -> list[tuple[str, str]]:
    return [
        (question.text, question.in_words(answers[question.name])) for question in questions if question.name in answers
    ]

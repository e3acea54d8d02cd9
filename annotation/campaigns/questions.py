"""What a reader is asked about a case, and which answers are in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from errors import UserError

LONGEST_TEXT = 20_000
Answers = dict[str, str]


@dataclass(frozen=True)
class Question:
    name: str
    text: str
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each value with its wording, in the order of the digit keys. Without choices the answer is free text."""
    required: bool = True
    follows: str = ""
    follows_on: tuple[str, ...] = ()
    """It is asked only where the question that it follows has one of these answers."""
    hint: str = ""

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
        if answer and question.choices and answer not in question.choices:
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
    if not answers:
        raise UserError("Answer at least one question, or skip the case.")


def in_words(questions: Sequence[Question], answers: Answers) -> list[tuple[str, str]]:
    return [
        (question.text, question.choices.get(answers[question.name], answers[question.name]))
        for question in questions
        if question.name in answers
    ]

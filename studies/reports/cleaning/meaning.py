"""What the labeler reads in a sentence, which an edit must leave as it was."""

import re
from functools import lru_cache

from studies.findings import STATING, Label, Vocabulary
from studies.labelers.interface import OTHER, Statement, merge_subtypes
from studies.labelers.rules import read_statements
from studies.reports.cleaning.remnants import BLANK, DISEASE, FUNCTION_WORD, GAP, MEASUREMENT, names_a_finding
from studies.reports.words import joined

_ADJECTIVES = re.compile(rf"(?:\b(?!{FUNCTION_WORD}|(?:an?|the|representing)\b)[\w.'/-]+ (?:{GAP} )?){{0,8}}$", re.I)
_VAGUE = re.compile(r"changes of|disease|process|abnormalit\w+")


@lru_cache(maxsize=32)
def _statements(words: str, vocabulary: Vocabulary) -> list[Statement]:
    """A blank is read as a word that means nothing, and the spans index these words."""
    return read_statements(words.replace(BLANK, "x"), vocabulary=vocabulary)


def _name(statement: Statement, words: str) -> str:
    return words[slice(*statement.name)].lower()


def stated_in(words: str, vocabulary: Vocabulary) -> set[str]:
    """The findings on this image, sure or hedged. One that the vocabulary lacks goes by its own words."""
    there = [each for each in _statements(words, vocabulary) if each.certainty in STATING and each.change != "resolved"]
    others = {name for each in there if each.finding == OTHER for name in _own_names(each, words)}
    return {each.finding for each in there} - {OTHER} | {f"{OTHER} {name}" for name in others}


def _own_names(statement: Statement, words: str) -> list[str]:
    """None for "tortuous XXXX", or for a whole clause that the labeler does not understand."""
    name = _name(statement, words)
    is_cut_short = words.startswith(BLANK, statement.name[1] + 1) or bool({BLANK, GAP} & {*name})
    is_term = len(name.split()) <= 2 and not (is_cut_short or _VAGUE.fullmatch(name)) and names_a_finding(name)
    return DISEASE.findall(name) or [name] * is_term


def labels_in(words: str, vocabulary: Vocabulary) -> set[object]:
    """The vocabulary's findings that it states: how surely, on which side and of what grade."""
    stated = [each for each in _statements(words, vocabulary) if each.certainty in STATING and each.finding != OTHER]
    sure = {each.finding for each in stated if each.certainty == Label.PRESENT}
    return {*sure, *merge_subtypes((each.subtype for each in stated), vocabulary)}


def findings_in(words: str, vocabulary: Vocabulary) -> set[object]:
    """All that it states, denies or measures."""
    statements = _statements(words, vocabulary)
    denied = {(each.finding,) for each in statements if each.certainty not in STATING and each.finding != OTHER}
    literal = re.findall(rf"{MEASUREMENT}|{DISEASE.pattern}", words.lower())
    return {*labels_in(words, vocabulary), *stated_in(words, vocabulary), *denied, *literal}


def is_in_doubt(words: str, vocabulary: Vocabulary) -> bool:
    return any(each.certainty == Label.UNCERTAIN for each in _statements(words, vocabulary))


def with_hedges(edited: str, original: str, vocabulary: Vocabulary) -> str:
    """With "possible" before a finding whose hedge went with other words, as in "scarring versus XXXX"."""
    before = _statements(original, vocabulary)
    hedged = {_name(each, original) for each in before if each.certainty == Label.UNCERTAIN}
    hedged -= {_name(each, original) for each in before if each.certainty == Label.PRESENT}
    hedged = {name for name in hedged if names_a_finding(name, vocabulary)}
    for _ in hedged:
        sure = (each for each in _statements(edited, vocabulary) if each.certainty == Label.PRESENT)
        nouns = (each for each in sure if each.name == (each.start, each.end))
        if lost := next((each for each in nouns if _name(each, edited) in hedged), None):
            start = min(found.start() for found in _ADJECTIVES.finditer(edited, 0, lost.start))
            rest = re.sub(r"^[A-Z](?=[a-z])", lambda capital: capital[0].lower(), edited[start:])
            edited = joined(edited[:start], f"possible {rest}")
    return edited

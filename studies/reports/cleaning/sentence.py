"""One sentence through all the rules, with the labeler as the check that it has lost no finding."""

import re

from studies.findings import BUILT_IN, STATING, Vocabulary
from studies.labelers.interface import OTHER
from studies.labelers.rules import read_statements
from studies.reports.cleaning.communication import without_communication
from studies.reports.cleaning.comparisons import without_comparisons
from studies.reports.cleaning.earlier_studies import NAMES_EARLIER_STUDY
from studies.reports.cleaning.placeholders import BLANK, findings_in, with_blanks, with_holes, without_blanks
from studies.reports.cleaning.remnants import (
    GAP,
    clauses_of,
    describes_the_chest,
    names_a_finding,
    sentence_of,
    without_remnants,
)

LONGEST_SENTENCE = 1000
"""The rules' work grows faster than a sentence's length, so a longer one is cleaned in pieces."""

_ADVICE = re.compile(
    rf"^(?:however,? )?(?:if\b|{BLANK} is recommended)|"
    r"\b(?:recommend\w*|consider|follow[- ]?up|further (?:eval|charac)\w+|would be|correlat\w+)\b",
    re.I,
)
_PLAIN_COMPARISON = re.compile(rf"\b(?<!no )(?:stable|unchanged|persistent|new|again) (?=\w)|{BLANK}", re.I)
_FOR_CORRELATION = re.compile(rf"with (?:{NAMES_EARLIER_STUDY.pattern})", re.I)
_PIECE = re.compile(rf"\S.{{0,{LONGEST_SENTENCE - 1}}}(?:[,;] |$)|\S.{{0,{LONGEST_SENTENCE - 1}}}(?: |$)|\S+")


def cleaned_sentence(sentence: str, vocabulary: Vocabulary = BUILT_IN) -> str:
    """Empty where it says nothing of this image."""
    words = " ".join(sentence.split()).rstrip(". ")
    if len(words) > LONGEST_SENTENCE:
        pieces = (piece.strip(" ,;") for piece in _PIECE.findall(words))
        edited = ", ".join(filter(None, (_checked(piece, vocabulary) for piece in pieces)))
    else:
        edited = _checked(words, vocabulary)
    if not any(map(str.isalpha, edited)):
        return ""
    return edited if edited[-1] in "?!:" else f"{edited}."


def _checked(words: str, vocabulary: Vocabulary) -> str:
    if len(words) > LONGEST_SENTENCE + 1 or (edited := _edited(words)) == words:
        return words
    blanked = without_communication(with_blanks(words))
    if _stated(blanked.replace(BLANK, "XXXX").replace(GAP, ""), vocabulary) - _stated(edited, vocabulary):
        # A word of comparison that stays does less harm than a finding that goes.
        edited = without_remnants(_PLAIN_COMPARISON.sub(GAP, blanked))
    elif (rough := with_holes(words)) != words and _changes_findings(words, edited):
        rough = without_remnants(without_comparisons(without_communication(rough)))
        edited = edited if _changes_findings(words, rough) else rough
    return edited.upper() if re.sub("X{3,}", "", words).isupper() else edited


def _edited(words: str) -> str:
    blanked = with_blanks(words)
    if _ADVICE.match(blanked) or (_ADVICE.search(blanked) and not describes_the_chest(blanked)):
        is_whole = BLANK not in blanked and not NAMES_EARLIER_STUDY.search(blanked)
        edited = without_communication(blanked) if is_whole or _stated(words, BUILT_IN) else ""
        edited = without_blanks(edited)
    else:
        edited = without_blanks(without_comparisons(without_communication(blanked)))
    if NAMES_EARLIER_STUDY.search(edited):
        edited = _without_talk_of_earlier_studies(edited)
    if edited == words:
        return words
    edited = without_remnants(edited)
    return "" if BLANK in blanked and len(edited.split()) < 3 and not describes_the_chest(edited) else edited


def _without_talk_of_earlier_studies(words: str) -> str:
    """Such as "no prior study is available", which compares nothing."""
    clauses = clauses_of(words)
    for clause in clauses:
        clause.is_dropped = bool(NAMES_EARLIER_STUDY.search(clause.words)) and not names_a_finding(clause.words)
    rest = sentence_of(clauses)
    return _FOR_CORRELATION.sub("with other imaging", rest) if describes_the_chest(rest) else ""


def _changes_findings(words: str, edited: str) -> bool:
    """Mending a hole takes a guess, which must not change how the sentence is read."""
    return findings_in(words)[0] != findings_in(edited)[0]


def _stated(words: str, vocabulary: Vocabulary) -> set[str]:
    statements = read_statements(words, vocabulary=vocabulary)
    return {each.finding for each in statements if each.certainty in STATING and each.change != "resolved"} - {OTHER}

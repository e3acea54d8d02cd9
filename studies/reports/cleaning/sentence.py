"""One sentence through all the rules, with the labeler as the check that it has lost no finding."""

import re

from studies.findings import BUILT_IN, Vocabulary
from studies.reports.cleaning.communication import without_communication
from studies.reports.cleaning.comparisons import without_comparisons
from studies.reports.cleaning.damage import ADVICE, with_damage_marked, without_damage
from studies.reports.cleaning.earlier_studies import NAMES_EARLIER_STUDY
from studies.reports.cleaning.meaning import stated_in, with_hedges
from studies.reports.cleaning.placeholders import in_agreement, with_blanks, with_holes_closed
from studies.reports.cleaning.remnants import (
    BLANK,
    GAP,
    clauses_of,
    describes_the_chest,
    names_a_finding,
    sentence_of,
    without_remnants,
)
from studies.reports.qualifiers import own_words
from studies.reports.words import finished

LONGEST_SENTENCE = 1000
"""The rules' work grows faster than a sentence's length, so a longer one is cleaned in pieces."""

_PLAIN_COMPARISON = re.compile(r"\b(?<!no )(?:stable|unchanged|persistent|new|again) (?=\w)", re.I)
_FOR_CORRELATION = re.compile(rf"with (?:{NAMES_EARLIER_STUDY.pattern})", re.I)
_PIECE = re.compile(rf"\S.{{0,{LONGEST_SENTENCE - 1}}}(?:[,;] |$)|\S.{{0,{LONGEST_SENTENCE - 1}}}(?: |$)|\S+")


def cleaned_sentence(sentence: str, vocabulary: Vocabulary = BUILT_IN, compares: bool = False) -> str:
    """Empty where it says nothing of this image."""
    words = _words_of(sentence)
    if len(words) > LONGEST_SENTENCE:
        pieces = (piece.strip(" ,;") for piece in _PIECE.findall(words))
        edited = ", ".join(filter(None, (_checked(piece, vocabulary, compares) for piece in pieces)))
    else:
        edited = _checked(words, vocabulary, compares)
    if not any(map(str.isalpha, edited)):
        return ""
    edited = edited[0].upper() + edited[1:] if edited.split()[0].islower() else edited
    return edited if edited[-1] in "?!:" else f"{edited}."


def is_cut_back(sentence: str, vocabulary: Vocabulary) -> bool:
    """Whether cleaning keeps some of it, although a placeholder hid a word that it needs and that no guess supplies."""
    if len(sentence) > LONGEST_SENTENCE or BLANK not in (blanked := with_blanks(_words_of(sentence), vocabulary)):
        return False
    rest = with_holes_closed(without_comparisons(without_communication(blanked, vocabulary)), vocabulary)
    return BLANK in rest and bool(cleaned_sentence(sentence, vocabulary))


def _words_of(sentence: str) -> str:
    return " ".join(sentence.split()).rstrip(". ")


def _checked(words: str, vocabulary: Vocabulary, compares: bool) -> str:
    if len(words) > LONGEST_SENTENCE + 1:
        return words
    blanked = with_blanks(words, vocabulary)
    if (edited := _edited(blanked, vocabulary, compares)) == words:
        return words
    told = without_communication(blanked, vocabulary)
    if stated_in(told, vocabulary) - stated_in(edited, vocabulary):
        # A word of comparison that stays does less harm than a finding that goes.
        edited = _well_formed(_PLAIN_COMPARISON.sub(GAP, told), blanked, vocabulary)
    edited = finished(with_hedges(edited, words, vocabulary), like="A")
    return edited.upper() if re.sub("X{3,}", "", words).isupper() else edited


def _edited(blanked: str, vocabulary: Vocabulary, compares: bool) -> str:
    edited = without_communication(blanked, vocabulary)
    if not (ADVICE.match(blanked) or (ADVICE.search(blanked) and not describes_the_chest(blanked, vocabulary))):
        edited = edited if compares else without_comparisons(edited)
    elif (BLANK in blanked or NAMES_EARLIER_STUDY.search(blanked)) and not stated_in(blanked, vocabulary):
        return ""
    if NAMES_EARLIER_STUDY.search(edited) and not compares:
        edited = _without_talk_of_earlier_studies(edited, vocabulary)
    if edited == blanked and BLANK not in edited:
        return edited
    edited = _well_formed(edited, blanked, vocabulary)
    is_scrap = BLANK in blanked and (len(edited.split()) < 3 or not own_words(edited))
    return "" if is_scrap and not describes_the_chest(edited, vocabulary) else edited


def _well_formed(marked: str, original: str, vocabulary: Vocabulary) -> str:
    """Without marks and blanks, and without the words that their going leaves dangling."""
    words = without_damage(with_holes_closed(marked, vocabulary), vocabulary)
    words = without_remnants(in_agreement(words))
    if BLANK in (damaged := with_damage_marked(words, original)):
        words = without_remnants(without_damage(damaged, vocabulary))
    return words


def _without_talk_of_earlier_studies(words: str, vocabulary: Vocabulary) -> str:
    """Such as "no prior study is available", which compares nothing."""
    clauses = clauses_of(words)
    for clause in clauses:
        is_talk = bool(NAMES_EARLIER_STUDY.search(clause.words))
        clause.is_dropped = is_talk and not names_a_finding(clause.words, vocabulary)
    rest = sentence_of(clauses)
    return _FOR_CORRELATION.sub("with other imaging", rest) if describes_the_chest(rest, vocabulary) else ""

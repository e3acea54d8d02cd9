"""Telling a report in another language, in which "Kein Pneumothorax" would be read as a pneumothorax."""

import re
from functools import cache
from typing import Any

from studies.labelers.rules.lexicon import Lexicon, Term

UNREAD = "The report is not in English. The LLM labeler reads other languages."

_LANGUAGES = "de es it fr nl pt sv da no fi pl cs hu ro tr id vi ru uk el ar he fa zh ja ko th hi"
_ENGLISH = ("en", "la")
"""Diseases have Latin names in English reports too."""
_ONLY_ENGLISH = frozenset({"and", "with", "without", "there", "left", "right", "chest", "lung", "lungs", "heart"})
_FOREIGN_DENIAL = re.compile(
    r"kein(?:en?)?|ohne|sin|hay|sem|não|ningún|ninguna|sans|pas|aucune?|senza|nessun[ao]?|geen|zonder|inge[nt]|inga|"
    r"utan|uden|bez|brak|fără|yok|tidak"
)
"""Two words are too few to identify, and these are the ones that would turn a denial into a finding."""
_LOG_ODDS = 8.0
"""By which another language must beat English. A word or two of medical English scores up to about this."""


def why_unread(terms: list[Term], lexicon: Lexicon) -> str:
    """Empty for English, and for a language that the department has written phrases for.

    Only the words that the rules lack are identified: "pneumothorax" and "pleural" belong to many languages.
    """
    words = [term for term in terms if term.word.isalpha()]
    unknown = [term.word for term in words if not (term.meanings or term.role)]
    looks_english = any(map(_is_only_english, words))
    denies = not looks_english and len(unknown) >= 0.25 * len(words) and any(map(_FOREIGN_DENIAL.fullmatch, unknown))
    if not denies and (not unknown or len(unknown) < (0.7 if looks_english else 0.4) * len(words)):
        return ""
    if any(term.word in lexicon.own_words for term in words):
        return ""
    if denies:
        return UNREAD
    scores = dict(_identifier().rank(f" {' '.join(unknown)} "))
    best = max(scores, key=scores.__getitem__)
    needed = _LOG_ODDS
    if len(unknown) == 1 or any(term.has("findings") for term in words):
        # Alone or beside a finding, a long word is often English jargon.
        needed += _LOG_ODDS * min(2, sum(len(word) > 5 for word in unknown))
    return UNREAD if best not in _ENGLISH and scores[best] - scores["en"] > needed else ""


def _is_only_english(term: Term) -> bool:
    is_verb = term.is_verb and term.word not in ("is", "was", "lie")
    return is_verb or term.is_definite or term.word in _ONLY_ENGLISH


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # It takes a second to load, and is seldom needed.

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([*_ENGLISH, *_LANGUAGES.split()])
    return identifier

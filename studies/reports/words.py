"""Dropping words from a sentence, and mending what that breaks: gaps, commas, articles and the capital."""

import re
from collections.abc import Iterable

from studies.reports.sentences import Span

_LOOSE_START = re.compile(r"^(?:[\s,;:.]|(?:and|or|but)\b)+", re.I)
_LOOSE_END = re.compile(r"(?:[\s,;:]|\b(?:and|or|but|with)\b){1,40}(?=[.!?]*$)", re.I)
_ARTICLE = re.compile(r"\b(a)n? $", re.I)
_VOWEL_SOUND = re.compile(r"(?i:[aeio]|u(?!ni)|8|1[18]\b)|[FHLMNRSX][A-Z]")


def drop_spans(sentence: str, spans: Iterable[Span]) -> str:
    """The sentence without these words, which may overlap. Empty where no word is left."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        pieces.append(sentence[position : max(position, start)])
        position = max(position, end)
    if not pieces:
        return sentence
    rest = pieces[0]
    for piece in (*pieces[1:], sentence[position:]):
        rest = joined(rest, piece)
    return finished(rest, like=sentence)


def joined(before: str, after: str) -> str:
    """Two parts of a sentence that words have gone from between."""
    before, after = before.rstrip(), after.lstrip()
    if before.endswith("(") and after.startswith(")"):
        before, after = before[:-1].rstrip(), after[1:].lstrip()
    if after[:1] in tuple(",;:.!?)"):
        return before.rstrip(",;") + after
    if not before or not after or before.endswith("("):
        return before + after
    article = r"\1n " if _VOWEL_SOUND.match(after) else r"\1 "
    return _ARTICLE.sub(article, f"{before} ") + after


def finished(rest: str, like: str) -> str:
    """What is left of the sentence `like`, with nothing loose at either end, and with its capital."""
    rest = _LOOSE_END.sub("", _LOOSE_START.sub("", rest))
    if not any(map(str.isalnum, rest)):
        return ""
    return rest if like[:1].islower() else rest[0].upper() + rest[1:]

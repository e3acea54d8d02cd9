"""Sentences, joined where one cannot be read without the next: a caption, a question, the lead-in of a list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from studies.labelers.rules.captions import Lead, lead_of, named_in, without_caption
from studies.labelers.rules.lexicon import Lexicon, Term, term_at
from studies.reports.sentences import Span, sentence_spans

_ITEM_MARK = re.compile(r"(?:(?P<bullet>[-*•·–+])|\(?(?:\d{1,2}|[a-h](?=\)))[.)])\s+")
_SPEAKER = re.compile(r"(?:q|a|question|answer)\d{0,2}: *", re.I)
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*\n")
_ANSWERS = frozenset({"yes", "no", "none", "not", "nil", "there", "it"})
_LOOK_AHEAD = 4


@dataclass(slots=True)
class Passage:
    """Mostly one sentence."""

    start: int
    end: int
    first_word: int
    """Where it starts without its bullet or number."""
    terms: list[Term]
    gap: str
    """The space before it."""
    mark: str
    """Whether a bullet or a number makes it an item of a list."""
    lead: Lead | None = None

    @property
    def indent(self) -> int:
        return len(self.gap.rpartition("\n")[2])

    def ends_with(self, word: str) -> bool:
        return bool(self.terms) and self.terms[-1].word == word

    def take_in(self, other: "Passage") -> None:
        self.terms += other.terms
        self.end = other.end


def passages(text: str, span: Span, lexicon: Lexicon) -> list[Passage]:
    joined = list(_with_answers(list(_sentences(text, span, lexicon))))
    for index, passage in enumerate(joined):
        if passage.ends_with(":") and (lead := lead_of(passage.terms[:-1])):
            for item in _items(joined, index + 1):
                item.lead = lead
    return joined


def _sentences(text: str, span: Span, lexicon: Lexicon) -> Iterator[Passage]:
    offset = previous = span[0]
    for start, end in sentence_spans(text[offset : span[1]]):
        start, end = offset + start, offset + end
        mark = _ITEM_MARK.match(text, start, end)
        first = mark.end() if mark else start
        first = speaker.end() if (speaker := _SPEAKER.match(text, first, end)) else first
        kind = "" if not mark else "bullet" if mark["bullet"] else "number"
        yield Passage(start, end, first, lexicon.terms(text, first, end), text[previous:start], kind)
        previous = end


def _with_answers(sentences: list[Passage]) -> Iterator[Passage]:
    """Both "Pneumothorax? No." and a heading "Pneumothorax:" above "None." become "Pneumothorax: no"."""
    index = 0
    while index < len(sentences):
        passage, index = sentences[index], index + 1
        if index < len(sentences) and _is_answer(passage, sentences[index]):
            passage.terms[-1].read_as(grammar=("colon",))
            if passage.terms[0].is_verb:
                del passage.terms[0]  # "Is the heart enlarged?"
            passage.take_in(sentences[index])
            index += 1
            while index < len(sentences) and _is_one_side(sentences[index]):
                passage.terms.append(term_at(passage.end, grammar=("comma",)))
                passage.take_in(sentences[index])
                index += 1
        if any(term.has("grammar", "colon") or term.has("grammar", "comma") for term in passage.terms[:8]):
            passage.terms = without_caption(passage.terms, _same_paragraph(sentences[index : index + _LOOK_AHEAD]))
        yield passage


def _is_answer(passage: Passage, following: Passage) -> bool:
    if not (following.terms and (passage.ends_with(":") or passage.ends_with("?"))):
        return False
    asked = {term.key("findings") or term.key("organs") for term in passage.terms} - {""}
    if not asked or following.ends_with("?"):
        return False
    if passage.ends_with(":"):
        return not lead_of(passage.terms[:-1]) and _captioned(following) <= asked
    named = named_in(following.terms)
    is_short = following.terms[0].word in _ANSWERS or len(following.terms) <= 4
    is_bare = following.terms[0].word in _ANSWERS and all(term.word == "," for term in following.terms[1:2])
    return passage.terms[0].is_verb or is_bare or bool(named & asked) or (is_short and not named)


def _captioned(passage: Passage) -> set[str]:
    """What its own caption names."""
    colon = next((index for index, term in enumerate(passage.terms[:6]) if term.word == ":"), 0)
    return {term.key("findings") or term.key("organs") for term in passage.terms[:colon]} - {""}


def _is_one_side(passage: Passage) -> bool:
    """Such as "Left: small", under a finding's heading."""
    terms = passage.terms
    is_captioned = len(terms) > 2 and terms[0].has("sides") and terms[1].word == ":"
    return is_captioned and not any(term.is_thing for term in terms)


def _same_paragraph(following: list[Passage]) -> list[Term]:
    terms: list[Term] = []
    for passage in following:
        if _captioned(passage) or ("\n" in passage.gap and not passage.mark):
            break
        terms += passage.terms
    return terms


def _items(joined: list[Passage], first: int) -> Iterator[Passage]:
    """A list ends where the marks or the indent change. One without marks is a short line for each item."""
    for index in range(first, len(joined)):
        passage, model = joined[index], joined[first]
        if model.mark:
            goes_on = passage.indent > model.indent or (passage.mark, passage.indent) == (model.mark, model.indent)
            goes_on |= "\n" not in passage.gap
        else:
            is_short = len(passage.terms) <= 5 and not any(term.is_verb for term in passage.terms)
            goes_on = is_short and "\n" in passage.gap and (index == first or not _PARAGRAPH_END.search(passage.gap))
        if not goes_on or (passage.ends_with(":") and lead_of(passage.terms[:-1])):
            return
        yield passage

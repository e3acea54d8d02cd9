"""Where a report's sentences begin and end."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

Span = tuple[int, int]

_POSSIBLE_END = re.compile(r"[.!?]+[\"')\]]*|\n")
_ABBREVIATION = re.compile(r"(?<![\w.])(?:dr|mr|mrs|ms|vs|approx|e\.g|i\.e|cf|incl|esp|poss|prob|rt|lt)\Z", re.I)
_NAME_OR_TIME = re.compile(r"\b(?:drs?\.? (?:[a-z]\. ?)?[a-z]|[ap]\.m|m\.d|r\.n)\Z", re.I)
_NEXT_SENTENCE = re.compile(r"[ \t\r]*\n|(?<=\.[a-zA-Z]\.) +(?!ON |AT |BY )[A-Z\d]")
_ITEM_NUMBER = re.compile(r"\s{0,8}\(?\d{1,2}")
_TEXT = re.compile(r"\S(?:.*\S)?", re.S)

_NEW_ITEM = re.compile(r"[-*•·–]\s|\(?\d{1,2}[.)]\s|[A-Za-z][A-Za-z /]{1,30}:(?!\d)|[\W_]*$")
_FINISHED = re.compile(r"[.!?][\"')\]]*$|:(?: *(?:no|yes))?$|^[\W_]*$", re.I)
_UNFINISHED = re.compile(
    r"(?:[,/]|(?<!\S)(?:no|not|of|or|nor|neither|and|the|an?|with|without|for|in|to|is|are|was|were|at|on|by|from|may|"
    r"which|that|versus|than|dr\.|vs\.))$",
    re.I,
)
_MODIFIER = re.compile(
    r"\b(?:(?!normal|abnormal)\w+(?:al|ic|ary|ous|ant|ly|ing)|mild|moderate|severe|small|large|tiny|trace|left|right|upper|"
    r"middle|lower|acute|new|airspace|lobe|basilar|bibasilar|vascular|[cm]m|\d+)$",
    re.I,
)
_GOES_ON = re.compile(r"(?:is|are|was|were|of|or|nor|and|with|without|in|to|at|on|which|that|may|seen|noted)\b", re.I)
_OPENS = re.compile(r"(?:no|there|the|normal|mild|moderate|severe|small|large|heart|lungs)\b", re.I)
_CAPITALISED = re.compile(r"[A-Z][a-z]|A ")
_DENIAL = re.compile(r"no(?: \w+){0,2} (?:pneumothorax|effusions?|consolidation|o?edema|fractures?)", re.I)
_WRAPPING_WIDTHS = range(50, 133)


def sentence_spans(text: str) -> list[Span]:
    """Start and end of each sentence, without the space around it. A line that was only wrapped ends none."""
    spans, start, wrapped = [], 0, set(wrapped_breaks(text))
    for mark in _POSSIBLE_END.finditer(text):
        if mark.start() not in wrapped if mark[0] == "\n" else _mark_ends_sentence(text, start, mark):
            spans += trimmed(text, start, mark.end())
            start = mark.end()
    return spans + trimmed(text, start, len(text))


def wrapped_breaks(text: str) -> Iterator[int]:
    """Where a line ends in the middle of a sentence, last first. In a list with one item a line, none does."""
    lines = text.split("\n")
    width, position, leads_to_stop = max(map(len, lines)), len(text), False
    for following, line in pairwise(reversed(lines)):
        position -= len(following) + 1
        following = following.strip()
        is_full = width in _WRAPPING_WIDTHS and len(line) + len(following.partition(" ")[0]) >= width - 2
        leads_to_stop = leads_to_stop or following.endswith(".") or ". " in following[3:]
        if _is_wrapped(line.strip(), following, is_full, leads_to_stop):
            yield position
        else:
            leads_to_stop = False


def _is_wrapped(line: str, following: str, is_full: bool, leads_to_stop: bool) -> bool:
    end = line[-24:]
    if _NEW_ITEM.match(following) or (_FINISHED.search(end) and not end.lower().endswith(("dr.", "vs."))):
        return False
    if _UNFINISHED.search(end):
        return True
    if _CAPITALISED.match(following):
        return is_full and leads_to_stop and bool(_MODIFIER.search(end)) and not _OPENS.match(following)
    if _GOES_ON.match(following) or (is_full and leads_to_stop):
        return True
    if _OPENS.match(following):
        return leads_to_stop and following[0].islower() and not _DENIAL.fullmatch(line)
    if following[0].islower() and _CAPITALISED.match(line.lstrip("-*•0123456789.) ")) and ":" not in line:
        return True
    # Letter case tells nothing in a report that is all in capitals, or has none.
    is_prose = ". " in line[3:] or (leads_to_stop and not _DENIAL.fullmatch(line))
    return is_full or is_prose or bool(_MODIFIER.search(end))


def trimmed(text: str, start: int, end: int) -> list[Span]:
    """The span without the space around it, or nothing if it is blank."""
    return [found.span()] if (found := _TEXT.search(text, start, end)) else []


def _mark_ends_sentence(text: str, start: int, mark: re.Match[str]) -> bool:
    before, after = text[mark.start() - 1 : mark.start()], text[mark.end() : mark.end() + 2]
    if mark[0] == "?" and not before.isalpha():
        return False  # Shorthand for "possible", as in "opacity, ? pneumonia".
    if _NAME_OR_TIME.search(text, max(start, mark.start() - 12), mark.start()) and not _NEXT_SENTENCE.match(
        text, mark.end()
    ):
        return False
    if after[:1].strip():
        return after.isalpha() and text[max(0, mark.start() - 2) : mark.start()].isalpha()  # A forgotten space.
    if _ITEM_NUMBER.fullmatch(text, start, mark.start()):
        return False
    return not _ABBREVIATION.search(text, max(start, mark.start() - 6), mark.start())


def in_pieces(text: str, spans: Iterable[Span]) -> list[tuple[str, bool]]:
    """The whole text, with whether each piece lies in a span. Spans may overlap."""
    inside = {index for start, end in spans for index in range(start, end)}
    runs = groupby(enumerate(text), key=lambda place: place[0] in inside)
    return [("".join(character for _, character in run), is_inside) for is_inside, run in runs]

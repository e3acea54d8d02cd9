"""Working addenda into their report, so that a model learns the correction and never what was taken back."""

import re

from studies.findings import STATING, Vocabulary
from studies.labelers.interface import OTHER, Statement
from studies.labelers.rules import read_report, read_statements
from studies.reports.cleaning.communication import COMMUNICATION
from studies.reports.cleaning.remnants import MEASUREMENT, describes_the_chest, rewritten
from studies.reports.removal import Removal
from studies.reports.sections import MAX_REPORT_CHARACTERS, split_sections
from studies.reports.sentences import Span, sentence_spans
from studies.reports.words import finished

_REPORT = r"(?:the )?(?:original |initial |above |preliminary )?(?:report|dictation|impression|findings(?: section)?)"
_EDITORIAL = (
    (r"[\"“”]|(?<!\w)'|'(?!\w)", ""),
    (
        r"^.*\b(?:should (?:have )?(?:read|stated?|sa(?:y|id))|is (?:corrected|amended) to(?: read)?)"
        r"(?: as follows| that)?:? ",
        "",
    ),
    (r"\bshould (?:be|have been) (?:described|reported) as\b", "is"),
    (r"\b(?:up)?on (?:further|second|additional|closer|re-?)? ?(?:review|look|inspection)(?: of the \w+)?,?", ""),
    (
        r"\b(?:after|following) (?:further )?review(?: of the \w+)?,?|^(?:correction|addendum)\b[:,]?|"
        r"^please note(?: that)?",
        "",
    ),
    (r"\b(?:in fact|actually|in retrospect|in addition|additionally|also)\b,?", ""),
    (
        r",? \(?(?:(?:which|that) (?:was|were) )?(?:not mentioned|not described|omitted|missed)"
        rf"(?: (?:in|on|from) {_REPORT})?\)?",
        "",
    ),
    (
        r",? \(?(?:as |contrary to what was )(?:\w+ly )?(?:stated|reported|described|dictated)"
        rf"(?: (?:above|in {_REPORT}))?\)?",
        "",
    ),
    (
        r",? \(?(?:(?:and )?not(?= (?:on |in )?(?:the )?(?:left|right|small|moderate|large|mild|severe|an?)\b)|"
        r"rather than|instead of) [^,;]*$",
        "",
    ),
    (rf"\b(?:(?:\w+ly )?(?:described|reported|mentioned) (?:above|in {_REPORT}))", ""),
)
_RETRACTION = re.compile(
    r"\b(?:errors?|erroneous\w*|typo\w*|incorrect\w*|retract\w+|withdrawn|disregard|mistake\w*)\b", re.I
)
_CORRECTION = re.compile(r"correction|erratum|amendment", re.I)
_CORRECTS = re.compile(
    r"\b(?:correct\w+|should|instead of|rather than|not (?:on )?(?:the )?(?:left|right|\d)|error|typo\w*)", re.I
)
_GRADE = re.compile(r"trace|tiny|minimal|small|mild|moderate|large|severe|marked", re.I)
_SIDE = re.compile(r"left|right", re.I)
_DETAILS = (_SIDE, _GRADE, re.compile(MEASUREMENT, re.I))


def addenda_of(text: str) -> list[str]:
    """Each with its heading if that says "Correction", which tells how to read it."""
    return [
        "Correction: " * bool(_CORRECTION.search(text, max(0, start - 16), start)) + text[start:end]
        for start, end in split_sections(text).addenda
    ]


def with_addenda(findings: str, impression: str, addenda: list[str], vocabulary: Vocabulary) -> tuple[str, str]:
    """The two sections with what the addenda correct, less what they take back, and with what they add."""
    text = "\n\n".join(
        [f"FINDINGS: {findings}", f"IMPRESSION: {impression}", *(f"ADDENDUM: {each}" for each in addenda)]
    )
    text = text[:MAX_REPORT_CHARACTERS]  # These headings may be longer than the report's own.
    sections, standing = split_sections(text), read_report(text, vocabulary=vocabulary).statements
    olds = read_statements(text, sections.spans["findings"] + sections.spans["impression"], vocabulary)
    sides = {(each.name, each.finding): each.side for each in standing}
    unchanged = {(each.name, each.subtype) for each in standing}
    edits: dict[Span, str] = {}
    for old in olds:  # "The side is left, not right" names no finding, but the labeler knows which is meant.
        side = sides.get((old.name, old.finding), old.side)
        if {old.side, side} == {"left", "right"} and (old.name, old.subtype) not in unchanged:
            edits |= dict.fromkeys(_words(text, old, _SIDE), side)
    news = []
    corrects = bool(_CORRECTS.search(" ".join(addenda)))
    for sentence in dict.fromkeys(_news(text, sections.addenda, standing, vocabulary)):
        mended = _mended(text, olds, sentence, vocabulary) if corrects else {}
        edits |= mended
        news += [] if mended else [sentence]
    settled = {OTHER} | {old.finding for old in olds if edits.keys() & _words(text, old, *_DETAILS)}
    overruled = {
        (old.certainty, old.subtype)
        for old in olds
        if old.finding not in settled and (old.name, old.finding) not in sides
    }
    added = "\n".join(news)
    stated = [each.subtype for each in read_statements(added, vocabulary=vocabulary) if each.certainty in STATING]
    removals = [Removal(lambda each: (each.certainty, each.subtype) in overruled, vocabulary)]
    removals += [Removal(lambda _: False, vocabulary, each) for each in dict.fromkeys(stated) if each.finding != OTHER]

    def amended(section: str) -> tuple[str, bool]:
        words = whole = "\n".join(_edited(text, span, edits) for span in sections.spans[section])
        for removal in removals:
            words = removal.of_passage(words).text()
        return words, words != whole

    (new_findings, _), (new_impression, has_lost_words) = amended("findings"), amended("impression")
    if impression and (not findings or (has_lost_words and (len(removals) > 1 or not new_impression))):
        new_impression = f"{new_impression}\n{added}".strip()
    return (f"{new_findings}\n{added}".strip() if findings or not impression else ""), new_impression


def _news(text: str, addenda: list[Span], standing: list[Statement], vocabulary: Vocabulary) -> list[str]:
    """The addenda's sentences about the chest, without the words about the report itself."""
    news = []
    for offset, limit in addenda:
        for start, end in sentence_spans(text[offset:limit]):
            sentence = text[offset + start : offset + end]
            words = finished(rewritten(sentence.rstrip("."), _EDITORIAL), like="A")
            says_more = any(offset + start <= each.start < offset + end for each in standing)
            named = (each.finding for each in read_statements(sentence, vocabulary=vocabulary))
            is_overruled = not says_more and any(finding != OTHER for finding in named)
            is_call = bool(COMMUNICATION.search(sentence)) and not says_more
            if describes_the_chest(words, vocabulary) and not (is_overruled or is_call or _RETRACTION.search(words)):
                news.append(f"{words}.")
    return news


def _mended(text: str, olds: list[Statement], sentence: str, vocabulary: Vocabulary) -> dict[Span, str]:
    """The words to put into the report, where the sentence only gives a finding another side, grade or size."""
    said = read_statements(sentence, vocabulary=vocabulary)
    if len(said) != 1 or (new := said[0]).certainty not in STATING:
        return {}
    same = [old for old in olds if (old.finding, old.certainty) == (new.finding, new.certainty)]
    if len({old.side for old in same} - {""}) > 1 or (new.site and new.site not in {old.site for old in same}):
        return {}
    edits: dict[Span, str] = {}
    for kind in _DETAILS:
        for start, end in _words(sentence, new, kind)[:1]:
            if not (places := [span for old in same for span in _words(text, old, kind)]):
                return {}
            edits |= dict.fromkeys(places, sentence[start:end].lower())
    return edits


def _words(text: str, statement: Statement, *kinds: re.Pattern[str]) -> list[Span]:
    """Where its modifiers of these kinds stand."""
    return [found.span() for span in statement.modifiers for each in kinds if (found := each.search(text, *span))]


def _edited(text: str, span: Span, edits: dict[Span, str]) -> str:
    pieces, position = [], span[0]
    for (start, end), word in sorted(edits.items()):
        if position <= start < span[1]:
            old = text[start:end]
            pieces += [
                text[position:start],
                word.upper() if old.isupper() else word.capitalize() if old.istitle() else word,
            ]
            position = end
    return "".join(pieces) + text[position : span[1]]

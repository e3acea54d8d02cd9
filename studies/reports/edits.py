"""Stating and removing findings in a report's text. Only its findings and impression are touched."""

import re
from collections.abc import Sequence

from studies.findings import FINDINGS, PARENTS, Label, Subtype
from studies.labelers.interface import Statement
from studies.labelers.rules import read_report
from studies.reports import clauses, contradictions
from studies.reports.sections import split_sections
from studies.reports.sentences import sentence_spans
from studies.reports.wording import ALL_CLEAR, denial_of, phrase_for, sentence_for

_PLAIN_DENIALS = re.compile(rf"(?:(?:{'|'.join(re.escape(denial_of(finding)) for finding in FINDINGS)}) )+$")
_ITEM_MARK = re.compile(r"(?:\(?\d{1,2}[.)]|[-*•])\s+|")
_REFERS_BACK = re.compile(r"(?:this|these|it|they)\s+(?:is|are|has|have|appears?|may|could|was|were)\b", re.IGNORECASE)


def state_subtype(text: str, subtype: Subtype) -> str:
    return state_subtypes(text, [subtype])


def state_subtypes(text: str, subtypes: Sequence[Subtype], uncertain: bool = False, last: bool = False) -> str:
    """The text, saying these subtypes of one finding and nothing else about it.

    The statement stands where a model decides: in place of the first sentence that stated or denied the finding, or
    else first (or `last`). The impression gets it too if it stated the finding, or would be left empty.
    """
    finding, sections = subtypes[0].finding, split_sections(text).spans["report"]
    statement = " ".join(sentence_for(subtype, uncertain) for subtype in subtypes)
    if not sections:
        return f"{text.rstrip()} {statement}".lstrip()
    summary = " ".join(phrase_for(subtype, uncertain) for subtype in subtypes)
    for start, end in reversed(sections[1:]):
        stated = any(subtype.finding == finding for subtype in read_report(text[start:end]).subtypes)
        edited = _rewrite(text[start:end], finding, making_room=True, statement=summary if stated else "")
        text = text[:start] + (edited or summary) + text[end:]
    start, end = sections[0]
    before, placed, after = _rewrite(text[start:end], finding, True, statement).partition(statement)
    if not placed:
        before, after = (f"{before} ".lstrip(), "") if last else ("", f" {before}".rstrip())
    elif denials := _PLAIN_DENIALS.search(before):
        # Reports in Overread's own wording state all that they find before they deny anything.
        before, after = before[: denials.start()], f" {denials[0].rstrip()}{after}"
    return text[:start] + before + statement + after + text[end:]


def remove_finding(text: str, finding: str) -> str:
    """The text with the finding unmentioned, neither stated nor denied. No section is left empty."""
    sections = split_sections(text).spans["report"]
    edited = [_rewrite(text[start:end], finding) for start, end in sections]
    left = read_report(" ".join(edited))
    stated = _restated([mention for mention in left.statements if mention.certainty != Label.ABSENT])
    filler = ALL_CLEAR if "no_finding" in left.labels or not any(edited) else stated or "As described."
    for (start, end), section in reversed(list(zip(sections, edited, strict=True))):
        text = text[:start] + (section or filler) + text[end:]
    return text


def contradicts(text: str, subtype: Subtype) -> bool:
    """Whether a sentence of the text cannot stand beside the subtype."""
    finding = subtype.finding
    for offset, limit in split_sections(text).spans["report"]:
        for start, end in sentence_spans(text[offset:limit]):
            sentence = text[offset + start : offset + end]
            own = [mention for mention in _mentions(sentence) if mention.finding == finding]
            if any(each.certainty == Label.ABSENT and not _is_elsewhere(each, subtype) for each in own):
                return True
            if not own and _with_room_for(sentence, finding) != sentence:
                return True
    return False


def _is_elsewhere(denial: Statement, subtype: Subtype) -> bool:
    return {denial.side, subtype.side} == {"left", "right"}


def _mentions(sentence: str) -> list[Statement]:
    return read_report(sentence).statements


def _words(mention: Statement, sentence: str) -> str:
    return sentence[mention.start : mention.end]


def _rewrite(section: str, finding: str, making_room: bool = False, statement: str = "") -> str:
    """The section without the finding, and with the statement where it first spoke of that."""
    pieces, position, is_placed, lost_previous = [], 0, False, False
    for start, end in sentence_spans(section):
        mark = _ITEM_MARK.match(section, start)
        body = mark.end() if mark else start
        gap, sentence, position = section[position:body], section[body:end], end
        rest = _without(sentence, finding, making_room)
        if lost_previous and _REFERS_BACK.match(rest) and not _mentions(rest):
            rest = ""
        lost_previous = not rest
        if statement and not is_placed and _speaks_of(sentence, finding):
            rest, is_placed = f"{statement} {rest}".rstrip(), True
        if rest:
            pieces.append(gap + rest)
    return _renumbered("".join(pieces).strip())


def _speaks_of(sentence: str, finding: str) -> bool:
    return finding in read_report(sentence).labels or contradictions.calls_organ_normal(sentence, finding)


def _renumbered(section: str) -> str:
    numbered = [start for start, _ in sentence_spans(section) if re.match(r"\d{1,2}[.)]\s", section[start : start + 4])]
    for number, start in reversed(list(enumerate(numbered, 1))):
        section = section[:start] + re.sub(r"\d+", str(number), section[start:], count=1)
    return section


def _without(sentence: str, finding: str, making_room: bool) -> str:
    mentions = _mentions(sentence)
    unwanted = [mention for mention in mentions if mention.finding == finding]
    if making_room and PARENTS.get(finding) == "lung_opacity":
        unwanted += [each for each in mentions if (each.finding, each.certainty) == ("lung_opacity", Label.ABSENT)]
    if unwanted:
        sentence = _cut(sentence, finding, unwanted, [mention for mention in mentions if mention not in unwanted])
    return _with_room_for(sentence, finding) if making_room else sentence


def _with_room_for(sentence: str, finding: str) -> str:
    if contradictions.calls_organ_normal(sentence, finding):
        sentence = _cut(sentence, finding, [], _mentions(sentence))
    if contradictions.calls_all_clear(sentence, finding):
        rest = clauses.without(contradictions.with_plain_all_clear(sentence), contradictions.ALL_CLEAR_WORDS)
        sentence = rest if _says_the_same(rest, finding, _mentions(sentence)) else _restated(_mentions(sentence))
    return contradictions.with_room_in_the_lungs(sentence, finding)


def _cut(sentence: str, finding: str, unwanted: Sequence[Statement], others: Sequence[Statement]) -> str:
    """Where cutting would change what the sentence says of other findings, those are said afresh."""
    # "Cardiomediastinal silhouette" speaks of heart and mediastinum in one word, and goes whole.
    others = [each for each in others if finding != "cardiomegaly" or "cardio" not in _words(each, sentence).lower()]
    words = [rf"\b{re.escape(_words(mention, sentence))}" for mention in unwanted]
    rest = clauses.without(
        sentence, re.compile("|".join([*words, contradictions.organ_pattern(finding)]), re.IGNORECASE)
    )
    return rest if _says_the_same(rest, finding, others) else _restated(others)


def _says_the_same(rest: str, finding: str, others: Sequence[Statement]) -> bool:
    def labels(mentions: Sequence[Statement]) -> set[tuple[str, ...]]:
        return {
            (each.finding, each.certainty, *((each.grade, each.side) if each.certainty != Label.ABSENT else ()))
            for each in mentions
            if (each.finding, each.certainty) != (PARENTS.get(finding), Label.ABSENT)
        }

    return labels(_mentions(rest)) == labels(others)


def _restated(mentions: Sequence[Statement]) -> str:
    sentences = (
        denial_of(each.finding)
        if each.certainty == Label.ABSENT
        else sentence_for(Subtype(each.finding, each.grade, each.side), each.certainty == Label.UNCERTAIN)
        for each in mentions
    )
    return " ".join(dict.fromkeys(sentences))

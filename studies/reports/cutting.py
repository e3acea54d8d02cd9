"""Cutting things out of a sentence. The other words stay, and only grammar is mended: "or", "is", a lost "no"."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import pairwise

from studies.findings import STATING, Label
from studies.reports.clauses import ALTERNATIVE, Clause, Link, Things, is_mere_subject, said_in, split_clauses
from studies.reports.qualifiers import PLACES, SIDES, SITES, WORD, own_words, words_of
from studies.reports.sentences import Span
from studies.reports.words import finished, joined

_HEDGE = re.compile(
    r"\b(?:possibl|probabl|question|suspect|suspici|suggest|favou?r|concern|worrisome|likely|may\b|might|could|cannot"
    r"|differential|borderline|upper limit|top normal|prominen)|\?",
    re.I,
)
_CAUSE = re.compile(r"\b(?:from|(?:due|secondary|related) to)\b", re.I)
_ARTICLE = re.compile(r"(?:(?:an?|the|some)\s+)?", re.I)
_RELATIVE = re.compile(r"^(?:(?:an?|some)\s+)?(?:associated|adjacent|accompanying|either)\s+(?!to\b)", re.I)
_ADJECTIVE = re.compile(
    r"\b(?:(?:cardio ?)?mediastinal|cardiac|hilar|aortic|pulmonary|pleural|pericardial"
    r"|\w*(?:expanded|aerated|inflated))$",
    re.I,
)
_OF_THE_PLEURA = re.compile(r"(?:thickening|plaques?|abnormalit\w+|disease)\b", re.I)
_PREPOSITION = re.compile(r"\s(?:in|at|on|within|of|along|involving)\s", re.I)
_PLURAL = re.compile(r"(?:[^sui]s|hila|ae)$", re.I)
_POINTING = {
    "this",
    "these",
    "it",
    "they",
    "the",
    "there",
    "is",
    "are",
    "no",
    "and",
    "but",
    "overall",
    "finding",
    "findings",
    "appearance",
    "evidence",
    "radiographic",
}
_SINGULARS = {"are": "is", "were": "was", "have": "has"} | {
    verb: f"{verb}s" for verb in ("appear", "remain", "show", "demonstrate")
}


@dataclass
class _Item:
    joint: str
    text: str
    said: list[Label]
    goes: bool


@dataclass
class _Clause:
    link: Link
    joint: str
    lead: str
    denies: bool
    items: list[_Item] = field(default_factory=list)

    @property
    def kept(self) -> list[_Item]:
        return [item for item in self.items if not item.goes]

    @property
    def text(self) -> str:
        return self.joint + self.lead + "".join(item.joint + item.text for item in self.items)

    def drop(self) -> None:
        for item in self.items:
            item.goes = True


def cut(sentence: str, unwanted: Collection[Span], things: Things) -> str:
    """The sentence without the things at these spans and what it says of them alone. Empty where that was all."""
    body = sentence.rstrip(".!? ")
    things = dict.fromkeys(unwanted, Label.ABSENT) | dict(things)
    clauses = [_marked(clause, body, unwanted, things) for clause in split_clauses(body, things)]
    _drop_dependents(clauses)
    left: list[_Clause] = []
    for index, clause in enumerate(clauses):
        if not clause.kept:
            continue
        following = clauses[index + 1] if clauses[index + 1 :] else None
        verb = following if following and following.link in (Link.VERB, Link.OBJECT) else None
        is_cut_off = index > 0 and _has_lost_its_tie(clause, clauses[index - 1])
        if is_cut_off:
            _stand_alone(clause, clauses[:index], is_first=not left)
        if is_cut_off or clause.kept != clause.items:
            clause = _shortened(clause, verb)
        left.append(clause)
    return finished("".join(clause.text for clause in left) + sentence[len(body) :], like=sentence)


def _marked(clause: Clause, text: str, unwanted: Collection[Span], things: Things) -> _Clause:
    marked, first = _Clause(clause.link, clause.joint, clause.lead, clause.denies), clause.items[0]
    for item in clause.items:
        start = item.start - len(clause.lead) * (item is first)
        goes = any(start < end and begin < item.end for begin, end in unwanted)
        marked.items.append(_Item(item.joint, text[item.start : item.end], said_in(item, things), goes))
    return marked


def _drop_dependents(clauses: list[_Clause]) -> None:
    """A predicate goes with its subject, and a subject with all that was said of it."""
    for first, second in pairwise(clauses):
        if not first.kept and _says_only_more_of_it(second):
            second.drop()
    for second, first in pairwise(reversed(clauses)):
        if second.kept or second.link == Link.STOP or any(set(item.said) & set(STATING) for item in first.kept):
            continue
        says_nothing = first.link != Link.VERB and set(words_of(first.text)) <= _POINTING
        if says_nothing or second.link == Link.VERB or (second.link == Link.OBJECT and is_mere_subject(first.text)):
            first.drop()


def _says_only_more_of_it(clause: _Clause) -> bool:
    """Of the clause before: "| is enlarged", "|, possibly from pleuritis", "deep | to the fracture"."""
    if any(item.said for item in clause.kept):
        return clause.link == Link.WITH and bool(re.fullmatch(r"the \w+", clause.text[len(clause.joint) :]))
    return clause.link == Link.VERB or bool(_CAUSE.search(clause.joint) and _HEDGE.search(clause.joint))


def _has_lost_its_tie(clause: _Clause, previous: _Clause) -> bool:
    if not previous.kept:
        return True
    last = previous.items[-1]
    is_about_the_last = clause.link == Link.WITH and not clause.denies
    return is_about_the_last and last.goes and not ALTERNATIVE.search(last.joint)


def _stand_alone(clause: _Clause, before: list[_Clause], is_first: bool) -> None:
    """Gives a clause the words that it had from one that is gone: its "no", its hedge and its place."""
    gone = next((each for each, earlier in pairwise(reversed(before)) if earlier.kept), before[0])
    if clause.link == Link.STOP:
        clause.joint = "" if is_first else clause.joint
        clause.lead = re.sub(r"^(?:otherwise|specifically),?\s+", "", clause.lead) if is_first else clause.lead
        return
    first = clause.kept[0]
    if (_RELATIVE.match(first.text) or (clause.link == Link.EXPLAINS and first.said)) and not clause.denies:
        first.text = _RELATIVE.sub("", first.text)
        first.text = _with_place_of(before[-1].items[-1].text, first.text)
    if not gone.kept and gone.link in (Link.WITH, Link.EXPLAINS) and not is_first:
        clause.joint = gone.joint if clause.link == gone.link == Link.WITH else clause.joint
        return
    if clause.denies and not re.search(r"\bno\b", clause.lead, re.I):
        clause.lead = "no " + re.sub(r"^the\s+", "", clause.lead)
        first.text = re.sub(r"^(?:an?|any)\s+", "", first.text)
    elif _HEDGE.search(clause.joint) and not _HEDGE.search(first.text) and Label.PRESENT not in first.said:
        first.text = _hedged(re.sub(r"^either\s+", "", first.text))
    clause.joint = "" if is_first else "; "


def _shortened(clause: _Clause, verb: _Clause | None) -> _Clause:
    """The clause with its kept items, and with the verb that follows made to agree."""
    for left, right in pairwise(clause.items):
        _share_words(left, right, clause.denies)
    items = _rejoined(clause)
    is_hedged = _HEDGE.search(clause.joint + clause.lead + (verb.text if verb else ""))
    for item, following in zip(items, [*items[1:], None], strict=True):
        is_open = ALTERNATIVE.search(item.joint + (following.joint if following else ""))
        is_hedged = is_hedged or _HEDGE.search(item.text)
        if Label.UNCERTAIN in item.said and not (is_hedged or is_open):
            item.text = _hedged(re.sub(r"^either\s+", "", item.text))
    lead, is_plural = clause.lead, bool(_PLURAL.search(_PREPOSITION.split(items[0].text)[0]))
    if clause.items[0].goes:
        items[0].text = items[0].text if clause.denies else _RELATIVE.sub("", items[0].text)
        lead = re.sub(r"(?i)(?<=there )(?:is|are)\b", "are" if is_plural else "is", lead)
        if lead.lower().endswith("the "):
            items[0].text = re.sub(r"^the\s+", "", items[0].text)
    if len(items) == 1:
        items[0].text = re.sub(r"^(?:a )?combination of ", "", items[0].text)
        lead = re.sub(r"(?i)\bneither\b", "no", lead)
        if verb and not is_plural:
            verb.joint = WORD.sub(lambda word: _SINGULARS.get(word[0], word[0]), verb.joint)
    return replace(clause, lead=lead, items=items)


def _rejoined(clause: _Clause) -> list[_Item]:
    """The kept items. In a plain list the "or" moves up. In "opacity, scar or atelectasis" it ties the last two."""
    joints = [item.joint for item in clause.items]
    is_plain = clause.denies or clause.link == Link.EXPLAINS or not any(map(ALTERNATIVE.search, joints))
    items: list[_Item] = []
    passed: list[str] = []
    for item in clause.items:
        passed.append(item.joint)
        if not item.goes:
            loosest = next((joint for joint in passed if not ALTERNATIVE.search(joint)), item.joint)
            items.append(replace(item, joint=(item.joint if is_plain else loosest) if items else ""))
            passed = []
    if is_plain and passed and items[-1].joint.strip() == "," and WORD.search(passed[-1]):
        items[-1].joint = passed[-1]
    if len(items) == 2 and WORD.search(items[1].joint):
        items[1].joint = items[1].joint.lstrip(",")
    return items


def _share_words(left: _Item, right: _Item, denied: bool) -> None:
    """Hands an item the words that it shared with a neighbour that goes."""
    if left.goes == right.goes:
        return
    gone, kept = (left, right) if left.goes else (right, left)
    if kept is left and _ADJECTIVE.search(left.text) and not right.text.endswith("clear"):
        left.text += f" {right.text.split()[-1]}"  # "Mediastinal and cardiac contours"
    elif kept is right and "pleural" in left.text.lower() and _OF_THE_PLEURA.match(right.text):
        right.text = f"pleural {right.text}"
    if ALTERNATIVE.search(right.joint) and not denied:
        kept.text = _with_place_of(gone.text, kept.text)
        if not kept.said and "/" not in right.joint:
            kept.said = [Label.UNCERTAIN]


def _with_place_of(gone: str, kept: str) -> str:
    """In "left basilar atelectasis or scarring", the scarring is at the left base."""
    located = SIDES | SITES | PLACES
    if located & set(words_of(kept)):
        return kept
    head = _PREPOSITION.split(gone)[0]
    if located & set(words_of(tail := gone[len(head) :])) and not own_words(tail):
        return kept + tail
    place = " ".join(word.lower() for word in gone.split() if located & set(words_of(word)))
    return _before_noun(place, kept) if place else kept


def _hedged(text: str) -> str:
    return _before_noun("possible", text)


def _before_noun(words: str, text: str) -> str:
    article = _ARTICLE.match(text)
    assert article
    noun = text[article.end() :]
    return joined(article[0], f"{words} {noun[0].lower() + noun[1:] if noun[1:2].islower() else noun}")

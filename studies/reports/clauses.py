"""A sentence as clauses, each a list of items, so that one item can be cut out and the rest still reads.

"There is no | pneumothorax, effusion | or edema | seen" is a clause with a lead and three items, and then a clause that
its verb ties to the first. Joints, leads and items together spell the sentence.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise, takewhile

from studies.findings import STATING, Label
from studies.reports.qualifiers import (
    GRADES,
    MEASURE,
    PLACES,
    PREPOSITIONS,
    QUALIFIERS,
    SIDES,
    SITES,
    WORD,
    own_words,
    words_of,
)
from studies.reports.sentences import Span

Things = Mapping[Span, Label]
"""The names of what a sentence is known to speak of, and what it says of each."""


class Link(StrEnum):
    """What ties words to those before them."""

    STOP = "stop"
    LIST = "list"
    VERB = "verb"
    """"The heart | is enlarged": neither part stands without the other."""
    OBJECT = "object"
    """"The lungs | show edema": the second part does."""
    WITH = "with"
    WITHOUT = "without"
    EXPLAINS = "explains"


@dataclass
class Item:
    link: Link
    joint: str
    start: int
    end: int


@dataclass
class Clause:
    link: Link
    joint: str
    lead: str
    """What all its items share, such as "there is no"."""
    denies: bool
    items: list[Item] = field(default_factory=list)


_ADVERBS = r"(?:(?:\w+(?<!mega)(?<!anoma)ly|again|also|otherwise|now|still|both)\s+){0,3}"
_BE = r"(?:is|are|was|were|appears?|remains?|looks?|seems?)"
_HEDGED = (
    r"(?:(?:which|that|this|most|more|mostly|likely|probably|possibly|may|might|could|can|is|are|be|xxxx)\s+){0,5}"
)
_JOINTS = {
    Link.STOP: r"\s*;\s*(?:however,?\s+)?|,?\s+(?:however|although|though|while|whereas),?\s+",
    Link.EXPLAINS: (
        rf",?\s+{_HEDGED}(?:(?:favou?red|thought|felt|appears?) to\s+)?"
        r"(?:(?:consistent|in keeping) with|compatible(?: with)?|(?:relat|correspond)(?:es?|s|ing)? to"
        r"|(?:suggestive|indicative) of|to suggest|suggest(?:s|ing)?"
        r"|represent(?:s|ing)?|reflect(?:s|ing)?|indicat(?:es?|ing)|favou?r(?:s|ing)?|(?:due|secondary|related) to"
        r"|(?:concerning|suspicious|worrisome) for|(?:accentuated|exaggerated) by)\s+"
        r"|,?\s+(?:the |primary )?differential (?:diagnosis |considerations? )?(?:includes?|of)\s+"
        r"|,\s+(?:most\s+)?(?:likely|probably|possibly)\s+(?:from\s+)?"
    ),
    Link.OBJECT: (
        rf"\s+{_BE}\s+{_ADVERBS}(?:(?:clear|free) of|without|negative for)\s+"
        r"|\s+(?:do(?:es)? not\s+)?(?:shows?|demonstrates?|reveals?)\s+|:\s+"
    ),
    Link.WITHOUT: rf",?\s+(?:(?:and|but)\s+)?{_ADVERBS}(?:without|with no|(?:clear|free) of)\s+",
    Link.WITH: (
        r",?\s+(?:(?:associated|accompanied|along|together) (?:with|by)|with|causing|in the setting of|by)\s+"
        r"|,?\s+(?:except for|aside from|apart from|other than)\s+"
        r"|,?\s+(?=status post\b|s/p\b|post\s|after\b|following\b)"
    ),
    Link.VERB: (
        rf"(?:,?\s+(?:which|that))?\s+(?:{_BE}|measures?|ha(?:s|ve)|(?:may|might|could|can ?not) be)\s+"
        rf"|\s+(?={_ADVERBS}(?:seen|identified|noted|present|demonstrated|visualized|appreciated|evident|detected"
        r"|within (?:the )?(?:normal|limits)|of normal|normal|unremarkable|clear|stable|unchanged)\b)"
    ),
    Link.LIST: (
        r",?\s+(?:and\s?/\s?or|and|or|nor|but|versus|vs\.?|as well as|alternatively|[-–—])\s+"
        r"|,(?!\d)\s*|(?<=\w\w)\s*/\s*(?=\D)"
        r"|\s+(?=(?:otherwise,?\s+)?(?:no\s(?!longer)|negative for))|(?<=normal)\s+(?=the\s)"
    ),
}
_JOINT = re.compile("|".join(f"(?P<{link}>{source})" for link, source in _JOINTS.items()), re.I)
_ASIDE = re.compile(r"\([^()]*\)")
_LEAD = re.compile(
    r"(?:(?:specifically|otherwise|again|overall|also|additionally),?\s+)?"
    rf"(?P<there>there\s+(?:{_BE}|ha(?:s|ve) been|may be)\s+(?:to be\s+)?(?:(?:also|again|now|still)\s+)?)?"
    r"(?P<no>(?:no|negative for|neither)\s+)?"
    r"(?:(?:\w+\s+){0,2}?(?:evidence|signs?|findings|xxxx)\s+(?:of|for)\s+)?"
    r"(?:the\s+)?(?P<normal>(?:stable,?\s+|grossly\s+)?(?:normal|unremarkable)\s+)?",
    re.I,
)
_NEGATION = re.compile(r"\b(?:no|not|without|negative|clear of|free of)\b", re.I)
_ANATOMY = re.compile(
    r"(?:cardio ?)?mediastin\w+|hil(?:a|ar|um)|pulmonary|vascul\w+|vessels|aort\w+|heart|cardiac|silhouettes?|volumes"
    r"|markings|pleural?|spaces|pattern|structures|distribution"
)
_STATE = re.compile(r"(?:\w+ly |well[- ])?\w+(?:ed|ous|ic|ular|ear|arp)\b(?: (?:bilaterally|in \w+))?", re.I)
_PLURAL_VERB = re.compile(r"\b(?:are|were|appear|remain|have|show|demonstrate)\b", re.I)
_WHERE = re.compile(
    r"(?:\w+ly |most |best )?(?:in|at|on|as far as|extending|tracking|involving|measuring|seen)\s", re.I
)
_RELATING = frozenset({"overlying", "abutting", "obscuring", "behind", "above", "below", "adjacent", "beside"})
_OPENERS = frozenset({"specifically", "otherwise", "again", "overall", "also", "additionally", "the"})
_VIEWS = re.compile(r"frontal|pa|ap|portable|images|radiographs|films?")
ALTERNATIVE = re.compile(r"\b(?:n?or|versus|vs)\b|/", re.I)


def split_clauses(sentence: str, things: Things) -> list[Clause]:
    """The sentence comes without its full stop."""
    return _Parser(sentence, things).clauses()


def said_in(item: Item, things: Things) -> list[Label]:
    return [label for (start, _), label in things.items() if item.start <= start < item.end]


def is_mere_subject(text: str) -> bool:
    """Whether it names only the images or a normal part of the chest, and so says nothing until a verb follows."""
    return all(_ANATOMY.fullmatch(word) or _VIEWS.fullmatch(word) for word in own_words(text))


@dataclass
class _Parser:
    text: str
    things: Things

    def clauses(self) -> list[Clause]:
        items = self._with_qualifiers([part for item in self._split() for part in self._apart(item)])
        clauses: list[Clause] = []
        for index, item in enumerate(items):
            if item.link == Link.LIST and self._continues(clauses[-1], item, items[index + 1 : index + 9]):
                clauses[-1].items.append(item)
                continue
            lead = _LEAD.match(self.text, item.start, item.end)
            assert lead
            link = Link.STOP if item.link == Link.LIST else item.link
            denies = bool(lead["no"] or _NEGATION.search(item.joint)) or (link == Link.EXPLAINS and clauses[-1].denies)
            clauses.append(Clause(link, item.joint, lead[0], denies, [Item(link, "", lead.end(), item.end)]))
        return clauses

    def _split(self) -> list[Item]:
        items = [Item(Link.STOP, "", 0, len(self.text))]
        whole = [*self.things, *(aside.span() for aside in _ASIDE.finditer(self.text))]
        for joint in _JOINT.finditer(self.text):
            last, link = items[-1], Link(str(joint.lastgroup))
            if any(start < joint.start() and joint.end() < end for start, end in whole) or joint.start() <= last.start:
                continue
            before = Item(last.link, last.joint, last.start, joint.start())
            is_unspoken = link in (Link.VERB, Link.LIST) and joint[0].isspace()
            is_a_lead = self._only_qualifies(before) and not self._of(before).endswith("lungs")
            if is_unspoken and (is_a_lead or last.link == link == Link.VERB):
                continue
            if link == Link.VERB and words_of(self._of(before))[-1:] == ["there"]:
                continue
            items[-1:] = [before, Item(link, joint[0], joint.end(), len(self.text))]
        return items

    def _apart(self, item: Item) -> Iterator[Item]:
        """Parts what no comma or conjunction does: "no effusion 8 mm nodule", "clips overlying the effusion"."""
        names = sorted(name for name in self.things if item.start <= name[0] < item.end)
        gaps = [self._gap_before(first[1], second[0]) for first, second in pairwise(names)]
        if names:
            head, (start, end) = self._gap_before(item.start, names[0][0]), names[-1]
            if (
                head
                and words_of(self.text[slice(*head)]) not in ([], ["of"])
                and own_words(self.text[item.start : head[0]])
            ):
                gaps.insert(0, head)
            tail = own_words(self.text[end : item.end])
            if self.things[start, end] == Label.ABSENT and len(tail) > 1 and item.link != Link.VERB:
                gaps.append(self._gap_before(end, self.text.lower().index(tail[0], end)))
        for start, end in filter(None, gaps):
            yield Item(item.link, item.joint, item.start, start)
            joint = self.text[start:end]
            item = Item(Link.WITH if joint.strip() else Link.LIST, joint, end, item.end)
        yield item

    def _gap_before(self, start: int, name: int) -> Span | None:
        """The space, or the preposition, before a name and the qualifiers that lead up to it."""
        words = list(WORD.finditer(self.text, start, name))
        end = name
        while words and _is_modifier(words[-1][0].lower()):
            end = words.pop().start()
        while words and (words[-1][0].lower() in PREPOSITIONS or words[-1][0].lower() in _RELATING):
            words.pop()
        begin = words[-1].end() if words else start
        end = bracket if (bracket := self.text.find("(", begin, end)) > 0 else end
        return (begin, end) if begin < end and self.text[begin].isspace() else None

    def _with_qualifiers(self, items: list[Item]) -> list[Item]:
        """Mere qualifiers join their noun: "stable, mild cardiomegaly", "effusions, left greater than right"."""
        merged: list[Item] = []
        waiting: Item | None = None
        for item, following in zip(items, [*items[1:], None], strict=True):
            if waiting:
                item, waiting = Item(waiting.link, waiting.joint, waiting.start, item.end), None
            words, tie = words_of(self._of(item)), following.link if following else Link.STOP
            is_subject = tie in (Link.VERB, Link.OBJECT)
            if merged and self._says_where(item, merged[-1]) and not is_subject:
                merged[-1].end = item.end
            elif not self._only_qualifies(item) or item.link == Link.VERB or self._is_a_remark(item, merged, following):
                merged.append(item)
            elif following and tie == Link.LIST and (not merged or _leads_on(item, words, following)):
                waiting = item
            elif (
                not merged
                or (tie == Link.EXPLAINS and item.link == Link.STOP)
                or (is_subject and "and" not in item.joint)
            ):
                merged.append(item)
            else:
                merged[-1].end = item.end
        return merged

    def _is_a_remark(self, item: Item, before: list[Item], following: Item | None) -> bool:
        """Beside a denial, qualifiers are about something else: "no effusion, unchanged", "stable, no effusion"."""
        if set(words_of(self._of(item))) <= SIDES | PREPOSITIONS | _OPENERS:
            return False
        follows_one = before and Label.ABSENT in said_in(before[-1], self.things) and item.joint[:1] in (",", ";")
        return bool(follows_one or (following and words_of(self._of(following))[:1] in (["no"], ["there"])))

    def _only_qualifies(self, item: Item) -> bool:
        """A place does so with a side or a preposition. "The lungs" alone are a thing of their own."""
        words = set(words_of(self._of(item)))
        if said_in(item, self.things) or own_words(self._of(item)) or {"chronic", "changes"} <= words:
            return False
        return not words & PLACES or bool(words & (SIDES | SITES | PREPOSITIONS))

    def _says_where(self, item: Item, previous: Item) -> bool:
        """As in "large effusion, extending to the hilum"."""
        follows_a_finding = any(label in STATING for label in said_in(previous, self.things))
        return follows_a_finding and bool(_WHERE.match(self._of(item))) and not said_in(item, self.things)

    def _continues(self, clause: Clause, item: Item, ahead: list[Item]) -> bool:
        """Whether the item is one more of this clause's list."""
        text, said = self._of(item), said_in(item, self.things)
        lead, own_lead = _LEAD.match(clause.lead), _LEAD.match(text)
        assert lead and own_lead
        verb = ahead[0].joint if ahead and ahead[0].link in (Link.VERB, Link.OBJECT) else ""
        if clause.link == Link.VERB:
            is_a_state = (
                bool(_STATE.fullmatch(text) or re.match(rf"{_BE}\b", text)) or not set(words_of(text)[-1:]) - GRADES
            )
            return (is_a_state and not (said or verb)) or text.lower().endswith("clear")
        if own_lead["there"] or own_lead["no"] or ("but" in item.joint and not text.startswith("clear ")):
            return False
        if clause.denies:
            return self._is_denied_too(item, ahead)
        if lead["normal"]:
            return not (verb or own_lead["normal"] or set(said) & set(STATING)) and all(
                _ANATOMY.fullmatch(word) for word in own_words(text)
            )
        if not verb or ALTERNATIVE.search(item.joint):
            return True
        follows_a_finding = any(label in STATING for label in said_in(clause.items[-1], self.things))
        if follows_a_finding and not set(said) & set(STATING) and ("and" not in item.joint or own_lead[0]):
            return False  # "Mild cardiomegaly, lungs are clear."
        is_plural = bool(_PLURAL_VERB.search(verb)) or verb.isspace()
        return is_plural and (
            (verb.isspace() and follows_a_finding) or (clause.link == Link.STOP and not lead["there"])
        )

    def _is_denied_too(self, item: Item, ahead: list[Item]) -> bool:
        if re.match(r"(?:an? )?\d", self._of(item)) and not ALTERNATIVE.search(item.joint):
            return False  # Nobody measures what is not there.
        if said := said_in(item, self.things):
            is_an_organ = self._of(item).lower().startswith(("the ", "heart", "cardiac", "mediastin", "cardio "))
            return said[0] == Label.ABSENT and (not is_an_organ or bool(ALTERNATIVE.search(item.joint)))
        # Unknown words are denied only where the list plainly goes on: "no effusion, recommend CT" denies no CT.
        rest = takewhile(lambda each: each.link == Link.LIST and not _NEGATION.match(self._of(each)), (item, *ahead))
        return any(ALTERNATIVE.search(each.joint) or Label.ABSENT in said_in(each, self.things) for each in rest)

    def _of(self, item: Item) -> str:
        return self.text[item.start : item.end]


def _is_modifier(word: str) -> bool:
    return (
        word in QUALIFIERS or word in PLACES or bool(MEASURE.fullmatch(word))
    ) and word not in PREPOSITIONS | _RELATING


def _leads_on(item: Item, words: list[str], following: Item) -> bool:
    """Whether qualifiers share the next noun, as "small left" does in "edema, small left and large right effusions"."""
    if set(words) & (PREPOSITIONS | PLACES):
        return False
    return item.link != Link.LIST or set(words) <= _OPENERS or following.joint.strip() not in (",", ", and")

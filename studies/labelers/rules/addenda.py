"""What an addendum does to the statements before it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from studies.findings import Label
from studies.labelers.interface import OTHER, Statement
from studies.labelers.rules.lexicon import PRESENT, Term
from studies.labelers.rules.statements import PassageReading

_OTHER_SIDE = {"left": "right", "right": "left"}


def tells_of_call(reading: PassageReading) -> bool:
    """A sentence that also corrects, or that says "there is", tells of more."""
    terms = reading.terms
    return any(term.role == "call" for term in terms) and not any(
        _corrects(term) or term.word == "there" for term in terms
    )


def _corrects(term: Term) -> bool:
    return term.role == "correction" or term.has("cues", "retraction")


def _news_in(addendum: list[PassageReading], mentioned: Collection[str]) -> list[Statement]:
    """Its statements, but for those of a call about what the report has mentioned."""
    news = []
    for reading in addendum:
        repeated = {*mentioned, OTHER} if tells_of_call(reading) else set()
        news += [statement for statement in reading.statements if statement.finding not in repeated]
    return news


def amended(
    text: str, earlier: list[Statement], heading: list[Term], addendum: list[PassageReading]
) -> list[Statement]:
    """The addendum has the last word on each finding that it names."""
    news = _news_in(addendum, {statement.finding for statement in earlier})
    terms = heading + [term for reading in addendum if not tells_of_call(reading) for term in reading.terms]
    adds = any(term.role == "addition" for term in terms) or any(
        "also" in text[slice(*sentence)].lower().split() for sentence in {statement.sentence for statement in news}
    )
    corrects = not adds and (any(map(_corrects, terms)) or any(_redescribes(text, each) for each in news))
    if corrects and all(statement.finding == OTHER for statement in news):
        return _with_side_corrected(earlier, addendum)
    last_words: dict[str, dict[object, Statement]] = defaultdict(dict)
    for new in news:
        last_words[_subject(text, new)][new.certainty, new.subtype, new.change] = new
    last_words.pop(OTHER, None)
    kept: list[Statement] = []
    overruled: dict[str, Statement] = {}
    for old in earlier:
        if not any(_overrules(new, old, corrects, adds) for new in last_words[_subject(text, old)].values()):
            kept.append(old)
        elif old.certainty != Label.ABSENT:
            overruled.setdefault(old.finding, old)
    return kept + [_completed(new, overruled.get(new.finding)) for new in news]


def _redescribes(text: str, new: Statement) -> bool:
    """The effusion in "the effusion is on the right" is the one that was reported."""
    return bool(new.side) and new.name[0] == new.clause[0] + 4 and text[new.clause[0] : new.name[0]].lower() == "the "


def _completed(new: Statement, old: Statement | None) -> Statement:
    """Saying "the effusion is large" leaves its side as it was."""
    if not old or new.certainty == Label.ABSENT:
        return new
    return replace(new, grade=new.grade or old.grade, side=new.side or old.side)


def _subject(text: str, statement: Statement) -> str:
    """Devices are told apart by name, so that one tube's removal leaves the others in."""
    is_device = statement.finding == "support_devices"
    return text[slice(*statement.name)].lower() if is_device else statement.finding


def _overrules(new: Statement, old: Statement, corrects: bool, adds: bool) -> bool:
    is_other_side = _OTHER_SIDE.get(new.side) == old.side
    if new.certainty == Label.ABSENT:
        return not is_other_side and not (new.side in _OTHER_SIDE and old.side == "bilateral") and new.change != "new"
    if adds or (new.certainty == old.certainty and new.subtype.covers(old.subtype)):
        return False
    return corrects or not is_other_side


def _with_side_corrected(earlier: list[Statement], addendum: list[PassageReading]) -> list[Statement]:
    """For "Correction: the side is left, not right", where only one finding is on the wrong side."""
    sides = {(term.key("sides"), said) for each in addendum for term, said in each.said.of.items() if term.has("sides")}
    affirmed = {side for side, said in sides if said == PRESENT}
    if len(affirmed) != 1 or {side for side, _ in sides} != _OTHER_SIDE.keys():
        return earlier
    (side,) = affirmed
    wrong = {each.finding for each in earlier if each.side == _OTHER_SIDE[side] and each.certainty != Label.ABSENT}
    if len(wrong) != 1:
        return earlier
    return [replace(each, side=side) if each.finding in wrong and each.side else each for each in earlier]

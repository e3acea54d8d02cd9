"""Working an addendum into its report, so that training never learns what a clinician took back."""

import re
from collections.abc import Sequence
from dataclasses import replace

from studies.findings import BUILT_IN, STATING, Label, Vocabulary
from studies.labelers.interface import Statement, merge_subtypes
from studies.labelers.rules import read_report
from studies.reports.cleaning import cleaned_report
from studies.reports.edits import deny_finding, in_words_of, with_statement
from studies.reports.removal import Removal

_SIDE = re.compile(r"\b(?:left|right)\b", re.I)


def corrected(text: str, addendum: str, vocabulary: Vocabulary = BUILT_IN) -> str:
    """The text less the statements that the labeler finds overruled, and with the addendum's own words for new ones."""
    before = read_report(text, vocabulary=vocabulary).statements
    after = read_report(f"{text}\n\nADDENDUM: {addendum}", vocabulary=vocabulary).statements
    if moved := [each for each in after if each not in before and _with_other_side(each) in before]:
        return _with_sides_corrected(text, moved)
    news = [each for each in after if each.start > len(text)]
    standing = {(each.finding, each.start, each.side) for each in after}
    overruled = [each for each in before if (each.finding, each.start, each.side) not in standing]
    for finding in dict.fromkeys(each.finding for each in news):
        said = [each for each in news if each.finding == finding]
        if stated := [each for each in said if each.certainty in STATING]:
            text = _stated(text, addendum, stated, overruled, vocabulary)
        elif any(each.finding == finding for each in overruled) or all(each.finding != finding for each in before):
            sides = {each.side for each in said}
            text = deny_finding(text, finding, sides.pop() if sides in ({"left"}, {"right"}) else "", vocabulary)
    return text


def _stated(
    text: str, addendum: str, stated: Sequence[Statement], overruled: Sequence[Statement], vocabulary: Vocabulary
) -> str:
    finding, subtypes = stated[0].finding, merge_subtypes((each.subtype for each in stated), vocabulary)
    gone = {(each.subtype, each.certainty) for each in overruled if each.finding == finding}
    hedged = [finding] if all(each.certainty == Label.UNCERTAIN for each in stated) else []
    words = in_words_of(cleaned_report(addendum), subtypes, hedged, vocabulary)
    removal = Removal(lambda each: (each.subtype, each.certainty) in gone, vocabulary, subtypes[0])
    return with_statement(text, removal, words, words)


def _with_other_side(statement: Statement) -> Statement:
    return replace(statement, side={"left": "right", "right": "left"}.get(statement.side, ""))


def _with_sides_corrected(text: str, moved: Sequence[Statement]) -> str:
    """For "Correction: the side is left, not right", which names no finding."""
    sides = {
        word.span(): each.side for each in moved for span in each.modifiers for word in _SIDE.finditer(text, *span)
    }
    for (start, end), side in sorted(sides.items(), reverse=True):
        text = text[:start] + (side.capitalize() if text[start].isupper() else side) + text[end:]
    return text

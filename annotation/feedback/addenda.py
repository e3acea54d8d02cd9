"""Working an addendum into its report, so that training never learns what a clinician took back."""

import re

from studies.findings import BUILT_IN, STATING, Label, Subtype, Vocabulary
from studies.labelers.interface import ReportLabels, Statement
from studies.labelers.rules import read_addendum, read_report
from studies.reports.cleaning import cleaned_report
from studies.reports.edits import denies, deny_finding, in_words_of, with_statement
from studies.reports.removal import Removal

_BESIDES = re.compile(r"\b(?:also|additional(?:ly)?|in addition|as well|another|second)\b", re.IGNORECASE)


def corrected(text: str, addendum: str, vocabulary: Vocabulary = BUILT_IN) -> str:
    """The addendum has the last word, in its own words, on each finding that it mentions. All else stays as signed."""
    said = read_addendum(addendum, read_report(text, vocabulary=vocabulary), vocabulary)
    for finding, label in said.labels.items():
        before = read_report(text, vocabulary=vocabulary)
        old, new = ([each for each in one.subtypes if each.finding == finding] for one in (before, said))
        is_repeated = all(any(map(subtype.covers, old)) for subtype in new) and not (new and _BESIDES.search(addendum))
        if before.labels.get(finding) == label and is_repeated:
            continue
        if label in STATING:
            text = _stated(text, addendum, new, label == Label.UNCERTAIN, vocabulary)
        else:
            text = _denied(text, said, finding, {each.side for each in old}, vocabulary)
    return text


def _stated(text: str, addendum: str, subtypes: list[Subtype], hedged: bool, vocabulary: Vocabulary) -> str:
    finding, replaces = subtypes[0].finding, not _BESIDES.search(addendum)

    def goes(statement: Statement) -> bool:
        is_replaced = replaces and statement.finding == finding and statement.certainty in STATING
        return is_replaced or any(denies(statement, subtype) for subtype in subtypes)

    words = in_words_of(cleaned_report(addendum), subtypes, [finding] * hedged, vocabulary)
    return with_statement(text, Removal(goes, vocabulary, subtypes[0]), words, words)


def _denied(text: str, said: ReportLabels, finding: str, stated_sides: set[str], vocabulary: Vocabulary) -> str:
    """“No right pneumothorax” leaves a left one standing."""
    sides = {each.side for each in said.statements if each.finding == finding}
    side = sides.pop() if sides in ({"left"}, {"right"}) and stated_sides - sides - {""} else ""
    return deny_finding(text, finding, side, vocabulary) if not side or side in stated_sides else text

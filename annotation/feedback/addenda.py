"""Working an addendum into its report, so that training never learns what a clinician took back."""

import re

from studies.findings import Label
from studies.labelers.rules import read_report
from studies.reports.edits import remove_finding, state_subtypes
from studies.reports.sections import split_sections
from studies.reports.wording import denial_of

_BESIDES = re.compile(r"\b(?:also|additional(?:ly)?|in addition|as well|another|second)\b", re.IGNORECASE)


def corrected(text: str, addendum: str) -> str:
    """The addendum has the last word on each finding that it mentions. All else stays as it was signed."""
    said = read_report(addendum)
    for finding, label in said.labels.items():
        if finding == "no_finding":
            continue
        before = read_report(text)
        old, new = ([each for each in one.subtypes if each.finding == finding] for one in (before, said))
        is_repeated = all(any(subtype.covers(stated) for stated in old) for subtype in new)
        if before.labels.get(finding) == label and is_repeated:
            continue
        if label != Label.ABSENT:
            kept = [each for each in old if _BESIDES.search(addendum) and each.side not in {one.side for one in new}]
            text = state_subtypes(text, [*kept, *new], uncertain=label == Label.UNCERTAIN)
        elif not _denies_the_other_side(addendum, finding, {each.side for each in old}):
            text = _denied(text, finding)
    return text


def _denies_the_other_side(addendum: str, finding: str, stated_sides: set[str]) -> bool:
    """“No right pneumothorax” leaves a left one standing."""
    denied = {each.side for each in read_report(addendum).statements if each.finding == finding}
    return denied in ({"left"}, {"right"}) and bool(stated_sides - denied - {""})


def _denied(text: str, finding: str) -> str:
    text = remove_finding(text, finding)
    sections = split_sections(text).spans["report"]
    end = sections[0][1] if sections else len(text)
    return f"{text[:end]} {denial_of(finding)}{text[end:]}"

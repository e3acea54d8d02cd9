"""The sentences that Overread writes itself, where no report's words are at hand.

Condensed SFT targets, the pairs of a model trained on those, and a model's preference all use these, so that preference
training moves the very words that a draft would use. All statements start alike, and so do all denials: greedy decoding
then first decides whether there is a finding, where "Mild", "Small" and "Moderate" would split that vote. The side
comes last, so that a sentence without it is the start of those with one.
"""

import re

from studies.findings import BUILT_IN, NO_FINDING, Subtype, Vocabulary
from studies.reports.words import joined

ALL_CLEAR = "No acute cardiopulmonary abnormality."
_NOUNS = {
    "enlarged_cardiomediastinum": "mediastinal widening",
    "lung_opacity": "airspace opacity",
    "lung_lesion": "pulmonary nodule",
    "edema": "pulmonary edema",
    "pleural_other": "pleural thickening",
    "support_devices": "support device",
    "misplaced_device": "malpositioned tube",
}
_PLURAL = re.compile(r"[^isu\WA-Z]s$")
_UNCOUNTED = re.compile(
    r"(?:[is]sis|[aeo]sis|itis|ema|nia|ing|ation|aly|athy|opacity|inum|eum|air|gas|disease|shift|failure|ension|[A-Z\d])$"
)
_COUNTED = re.compile(r"hernia$")
_SIDES = {"": "", "left": "on the left", "right": "on the right", "bilateral": "bilaterally"}


def sentence_for(subtype: Subtype, uncertain: bool = False, vocabulary: Vocabulary = BUILT_IN) -> str:
    if subtype.finding == NO_FINDING:
        return ALL_CLEAR
    noun = _noun(subtype.finding, vocabulary)
    words = ("possible" if uncertain else "", subtype.grade, noun, _SIDES[subtype.side])
    return joined(_opening(noun), f"{' '.join(filter(None, words))}.")


def phrase_for(subtype: Subtype, uncertain: bool = False, vocabulary: Vocabulary = BUILT_IN) -> str:
    """The shorter form, for an impression."""
    words = ("possible" if uncertain else "", subtype.grade, subtype.side, _noun(subtype.finding, vocabulary))
    phrase = " ".join(filter(None, words))
    return f"{phrase[0].upper()}{phrase[1:]}."


def denial_of(finding: str, vocabulary: Vocabulary = BUILT_IN) -> str:
    return "Abnormal chest." if finding == NO_FINDING else f"No {_noun(finding, vocabulary)}."


def _noun(finding: str, vocabulary: Vocabulary) -> str:
    return _NOUNS.get(finding) or vocabulary[finding].noun


def _opening(noun: str) -> str:
    """By the noun's ending, since a site names findings of its own."""
    if _PLURAL.search(noun):
        return "There are"
    return "There is" if _UNCOUNTED.search(noun) and not _COUNTED.search(noun) else "There is a"

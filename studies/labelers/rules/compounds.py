"""Findings that no one phrase names, since they depend on other words of the sentence."""

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from studies.findings import BUILT_IN
from studies.labelers.rules.lexicon import REACH, UNCERTAIN, Term


class Compound(NamedTuple):
    """The keys are those of the phrase file's table [parts]."""

    finding: str
    what: str
    where: str
    unless: str = "-"


_COMPOUNDS = (
    Compound("pleural_effusion", "fluid", "pleural_space"),
    Compound("pleural_effusion", "fluid", "hemithorax"),
    Compound("pneumothorax", "air", "pleural_space"),
    Compound("free_air", "air", "below_diaphragm", unless="gut"),
    Compound("free_air", "lucency", "below_diaphragm", unless="gut"),
    Compound("pneumomediastinum", "air", "mediastinum", unless="gut"),
    Compound("mediastinal_shift", "shift", "mediastinum"),
    Compound("support_devices", "line", "line_position"),
)
_WRONG_PLACES = {
    "airway_tube": {"bronchus", "carina", "gullet"},
    "gastric_tube": {"bronchus", "windpipe", "lung", "gullet"},
    "venous_line": {"wrong_vessel", "right_ventricle", "pleural_space"},
    "arm_line": {"wrong_vessel", "right_ventricle", "pleural_space", "neck"},
    "chest_drain": {"chest_wall"},
    "any_tube": {"bronchus", "wrong_vessel"},
    "line": {"bronchus", "wrong_vessel"},
}
_IN_ANY_ORGAN = frozenset({"pleural_effusion", "edema", "atelectasis", "pneumonia", "emphysema"})
_SHADOWS = frozenset({"lung_opacity", "lung_lesion"})
_SIGNS_OF_A_COMPOUND = frozenset(
    {("findings", "support_devices"), ("elsewhere", "sites")}
    | {("parts", key) for key in ("density", "foreign", "ratio", "to_see", *(each.what for each in _COMPOUNDS))}
)
"""Most sentences have none, and need no closer look."""
_WITHIN_A_PLACE = frozenset({"level", "of", "origin", "orifice", "cervical", "internal"})
_HEALTHY_RATIO = 0.5


def find_compounds(terms: list[Term]) -> None:
    """Gives each term the meaning that it has among these others."""
    listed = frozenset().union(*(term.meanings.listed for term in terms))
    if listed.isdisjoint(_SIGNS_OF_A_COMPOUND):
        return
    for index, term in enumerate(terms):
        if not (term.has("parts") or term.has("findings")):
            continue
        before, after = terms[max(0, index - REACH) : index][::-1], terms[index + 1 : index + REACH]
        if term.has("findings") and not term.has("parts", "air"):
            _disown(term, before, after)
        elif term.has("parts", "ratio"):
            _read_ratio(after)
        elif term.has("parts", "to_see") and _any(_clause(before), "inadequate"):
            term.read_as(cues=("unstated_before", "unstated_after"))
        elif _is_misplacement(term, before, after):
            term.read_as(findings=("misplaced_device",), parts=("a_place",))
        elif finding := next((each.finding for each in _COMPOUNDS if _is_found(each, term, before, after)), ""):
            term.read_as(findings=(finding,), parts=term.keys("parts"))


def _is_found(compound: Compound, term: Term, before: list[Term], after: list[Term]) -> bool:
    if not term.has("parts", compound.what) or _any(before + after, compound.unless):
        return False
    own_clause = takewhile(lambda word: word.word == "there" or not (word.is_link or word.has("findings")), before)
    return _any(own_clause, compound.where) or _any(_complement(after), compound.where)


def _complement(after: list[Term]) -> list[Term]:
    """The rest of a term's clause, and of a list that it opens: "air or fluid in the fissure and pleural space"."""
    words: list[Term] = []
    for index, word in enumerate(after):
        if word.has("findings"):
            break
        if word.is_link:
            item = _clause(after[index + 1 :])
            opening = item[0] if item else word
            is_aside = word.word == "," and (opening.cue("before") == UNCERTAIN or opening.has("grammar", "inside"))
            shares_place = is_aside or (not words and opening.has("parts"))
            lists_places = any(
                each.is_definite or each.has("grammar", "place") or each.has("parts", "into") for each in words
            )
            is_statement = any(each.is_verb or each.role == "normal" or each.has("sizes") for each in item)
            if word.key("grammar") in ("stop", "there") or not (shares_place or (lists_places and not is_statement)):
                break
        words.append(word)
    return words


def _is_misplacement(term: Term, before: list[Term], after: list[Term]) -> bool:
    """Whether it is a fault of a device, or a place where the device named before it must not end."""
    devices = [word for word in before if word.has("findings", "support_devices") or word.has("parts", "line")]
    device = min(devices, key=lambda word: word.has("parts", "line"), default=None)  # "Its tip", failing a name.
    if term.has("parts", "astray"):
        return bool(device) or any(word.has("findings", "support_devices") for word in _clause(after))
    wrong = next((places for kind, places in _WRONG_PLACES.items() if device and device.has("parts", kind)), set())
    if wrong.isdisjoint(term.keys("parts")):
        return False
    if term.has("parts", "gullet") and (_any(after, "gut") or _any(after, "below_diaphragm")):
        return False  # It only passes through.
    way = list(takewhile(lambda word: word is not device, before))
    if any(word.is_thing and not word.has("other", "harmless") and not word.has("parts") for word in way):
        return False  # "NG tube in place, and an opacity in the left lower lobe"
    preposition = next((word for word in way if not _qualifies_place(word)), None)
    if not preposition or (term.has("parts", "chest_wall") and preposition.word.startswith("enter")):
        return False
    return preposition.has("parts", "into")


def _qualifies_place(term: Term) -> bool:
    return term.has("sides") or term.role == "anatomy" or term.word in _WITHIN_A_PLACE


def _disown(term: Term, before: list[Term], after: list[Term]) -> None:
    """Neither "knee effusion" nor "a density in the axilla" is a finding of the chest."""
    finding = term.key("findings")
    if term.has("elsewhere", "never") or finding not in _IN_ANY_ORGAN | _SHADOWS:
        return
    if term.has("parts", "density") and _is_attribute(before, after):
        term.read_as(other=("harmless",))
    elif finding in _SHADOWS and _any(_clause(before) + _clause(after), "lung"):
        return
    elif (before and before[0].has("elsewhere", "sites")) or _lies_elsewhere(term, before, _clause(after)):
        if own := tuple(finding for finding in term.keys("findings") if finding not in BUILT_IN):
            term.read_as(findings=own)
        else:
            term.read_as(other=("abnormal",))


def _lies_elsewhere(term: Term, before: list[Term], after: list[Term]) -> bool:
    for index, word in enumerate(after[:4]):
        if word.has("grammar", "inside") or (word.has("grammar", "place") and term.key("findings") in _SHADOWS):
            site = next((each for each in after[index + 1 : index + 7] if _is_place(each)), None)
            # What only projects over a rib or a breast may still be in the lung.
            is_inside = word.has("grammar", "inside") or not (site and site.has("elsewhere", "over_the_lung"))
            if site and site.has("elsewhere", "sites") and is_inside:
                return True
    rest = takewhile(lambda word: not word.has("grammar", "place"), after)
    is_vague = term.has("parts", "density") or term.key("findings") == "lung_opacity"
    return is_vague and (_any(after, "foreign") or _any(_clause(before), "foreign") or _is_bone(term, [*rest], before))


def _is_bone(term: Term, after: list[Term], before: list[Term]) -> bool:
    """In "the bones show reduced density"."""
    return term.has("parts", "density") and any(word.has("elsewhere", "sites") for word in _clause(before) + after)


def _is_place(term: Term) -> bool:
    return term.has("elsewhere") or term.is_thing or term.has("grammar", "anatomy") or term.has("parts")


def _is_attribute(before: list[Term], after: list[Term]) -> bool:
    """Every organ has a density: "normal in size and density", "of equal density", "their density is normal"."""
    if before and (before[0].role == "normal" or (before[0].word == "in" and not _any(before + after, "lung"))):
        return True
    listed = len(before) > 1 and before[0].is_link and before[1].has("parts", "attribute")
    is_called_normal = any(word.role == "normal" for word in _clause(after)) and not _any(after, "lung")
    return listed or is_called_normal or (len(after) > 1 and after[0].is_link and after[1].has("parts", "attribute"))


def _read_ratio(after: list[Term]) -> None:
    """A cardiothoracic ratio of 0.58, 58% or 17/29 says that the heart is enlarged."""
    number = next((word for word in _clause(after) if word.word[:1].isdigit()), None)
    if not number or any(word.has("sizes") for word in after):
        return
    try:
        heart, chest, *_ = *map(float, number.word.replace(":", "/").split("/")), 0.0
    except ValueError:
        return
    ratio = heart / (chest or (100 if heart > 1 else 1))
    is_more = any(word.word in ("over", "above", ">") for word in after[: after.index(number)])
    if 0.3 <= ratio < 1:
        number.read_as(sizes=("enlarged" if ratio > _HEALTHY_RATIO or is_more else "normal",))


def _clause(terms: list[Term]) -> list[Term]:
    return list(takewhile(lambda term: not term.is_link, terms))


def _any(terms: Iterable[Term], part: str) -> bool:
    return any(term.has("parts", part) for term in terms)

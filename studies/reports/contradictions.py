"""What cannot stand beside a stated finding, although it never names it."""

import re
from collections.abc import Iterator

from studies.findings import Subtype, Vocabulary
from studies.reports.sentences import Span

_SOUND = r"(?:\w+ly )?(?:normal|unremarkable|clear|sharp|intact|within normal|(?:without|shows? no) (?:acute )?abnorm)"
_ORGANS = {
    "pleural_effusion": r"pleura|pleural (?:spaces?|surfaces?)|costophrenic \w+",
    "edema": r"(?:pulmonary )?vascula(?:ture|rity)",
    "fracture": r"bones|ribs|(?:bony|osseous|skeletal) (?:structures|thorax)",
}
_SOUND_ORGANS = {
    finding: re.compile(
        rf"\b(?:(?:normal|unremarkable|clear|sharp|intact) (?=(?:{organ})\b)|(?=(?:{organ})(?: and(?: \w+){{1,3}}?)?"
        rf"(?::| is| are| appears?)? {_SOUND}))(?P<organ>{organ})",
        re.I,
    )
    for finding, organ in _ORGANS.items()
}
_SCOPE = (
    r"(?:acute|active|significant|radiographic|cardi\w+|(?:intra)?pulmonary|pleural|\w*thoracic|chest|bony|osseous)"
)
_ANYTHING_WRONG = re.compile(
    rf"\b(?:{_SCOPE}(?:(?:,| and| or|/| xxxx)? ?{_SCOPE}){{0,5}}(?: xxxx)? |(?<=no ))"
    r"(?:abnormalit(?:y|ies)|findings?|disease(?: process)?|process(?:es)?|pathology)\b(?! (?:of|to|recur\w+)\b)",
    re.I,
)
_DENIED = re.compile(r"\b(?:no|negative for|without|free of)\b(?:(?! but | with )[^;])*$", re.I)
_NORMAL_STUDY = re.compile(
    r"\b(?:normal|negative|unremarkable)(?: [\w-]+){0,2}? (?:chest|exam\w*|study|radiographs?|x-rays?)\b(?! wall)"
    r"|^(?:normal|negative|unremarkable)(?=\W*$)",
    re.I,
)
_BONES = re.compile(r"\bbon[ey]|\bosse|skelet|\bspine|\bribs?\b|soft tissue|abdom", re.I)
_CHEST = re.compile(r"cardi|pulmonary|thoracic|chest", re.I)
_OF_THE_HEART = ("cardiomegaly", "enlarged_cardiomediastinum")
_NOT_ACUTE = ("emphysema", "fibrosis", "hernia")
_CLEAR_LUNGS = re.compile(
    r"\b(?P<lungs>lungs?(?: fields| parenchyma)?)\b(?P<between>[^;.]{0,50}?)"
    r"\b(?P<clear>(?:(?:grossly|essentially|relatively) )?clear|(?<=lungs are )unremarkable)\b(?! of| air)"
    r"|\b(?P<first>(?:(?:grossly|essentially) )?clear)(?:,? [\w-]+){0,2}? lungs?\b",
    re.I,
)
_SECOND_STATE = re.compile(r"\b(?:\w+ed|normal|low|they|but|yet)\b|\b(?:is|are|appear) .*\band\b", re.I)
_ONE_SIDE = re.compile(r"\b(left|right) $", re.I)


def tacit_denials(sentence: str, subtype: Subtype) -> list[Span]:
    """The words that call the finding's organ sound, or the whole chest."""
    organs = _SOUND_ORGANS[subtype.finding].finditer(sentence) if subtype.finding in _SOUND_ORGANS else ()
    sound = [each.span("organ") for each in organs if not _is_elsewhere(sentence, each.start("organ"), subtype)]
    return [*sound, *_all_clear(sentence, subtype.finding)]


def clear_lungs(sentence: str, subtype: Subtype, vocabulary: Vocabulary) -> list[Span]:
    """Where lungs that the finding lies in are called clear: the lungs, or "clear" if more is said of them."""
    spans = []
    for said in _clear_lungs(sentence, subtype, vocabulary):
        if said["first"]:
            spans.append(said.span("first"))
        else:
            says_more = _SECOND_STATE.search(said["between"]) or re.match(
                r"(?:,|,? and|,? but) (?:\w+ly |well[- ])?\w+ed\b(?! (?!with|bilat)\w)", sentence[said.end() :]
            )
            spans.append(said.span("clear" if says_more else "lungs"))
    return spans


def with_room_in_the_lungs(sentence: str, subtype: Subtype, vocabulary: Vocabulary) -> str:
    """Beside a finding in the lungs, they are only otherwise clear."""
    said = next(_clear_lungs(sentence, subtype, vocabulary), None)
    if not said or "otherwise" in sentence.lower():
        return sentence
    start = said.start("first" if said["first"] else "clear")
    return (
        f"{sentence[:start]}otherwise {sentence[start:]}" if start else f"Otherwise {sentence[0].lower()}{sentence[1:]}"
    )


def _clear_lungs(sentence: str, subtype: Subtype, vocabulary: Vocabulary) -> Iterator[re.Match[str]]:
    if "lung_opacity" in (subtype.finding, vocabulary[subtype.finding].parent):
        yield from (
            said for said in _CLEAR_LUNGS.finditer(sentence) if not _is_elsewhere(sentence, said.start(), subtype)
        )


def _is_elsewhere(sentence: str, start: int, subtype: Subtype) -> bool:
    side = _ONE_SIDE.search(sentence, max(0, start - 6), start)
    return bool(side and subtype.side not in (side[1].lower(), "bilateral"))


def _all_clear(sentence: str, finding: str) -> Iterator[Span]:
    if finding == "support_devices":
        return
    for words in _NORMAL_STUDY.finditer(sentence):
        if not _BONES.search(words[0]):
            yield words.span()
    for words in _ANYTHING_WRONG.finditer(sentence):
        before = sentence[max(0, words.start() - 120) : words.start()]
        if _DENIED.search(before) and _includes(before, words[0].lower(), finding):
            yield words.span()


def _includes(before: str, scope: str, finding: str) -> bool:
    """Sound lungs leave room for a large heart, sound bones for all but a fracture, "nothing acute" for a hernia."""
    if finding in _NOT_ACUTE and re.search("acute|active", scope):
        return False
    if not _CHEST.search(scope) and _BONES.search(before + scope):
        return finding == "fracture"
    if not _CHEST.search(scope) and "pleura" in (before + scope).lower() and "lung" not in before.lower():
        return finding in ("pleural_effusion", "pleural_other", "pneumothorax")
    of_lungs_alone = re.search(r"\blungs?\b|pulmonary", before + scope, re.I) and "cardi" not in scope
    return not (of_lungs_alone and finding in (*_OF_THE_HEART, "fracture"))

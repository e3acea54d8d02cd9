"""Closing the holes that de-identification left: XXXX, ___ and [**...**].

Most hid a date, a name or an adjective, and the sentence reads well without. Where a noun is missing, the phrase around
it goes too.
"""

import re

from studies.reports.cleaning.remnants import (
    GAP,
    MEASUREMENT,
    VERB,
    clauses_of,
    names_a_finding,
    rewritten,
    rules,
    sentence_of,
)

BLANK = "▯"

_PLACEHOLDER = re.compile(r"\bx{3,}\b|_{2,}|\[\*\*.{0,80}?\*\*\]", re.I)
_SIZE = re.compile(MEASUREMENT, re.I)
_PREPOSITION = (
    r"(?:of|in|at|on|to|over|for|from|within|by|along|near|above|below|beneath|under|into|overlying|through|involving)"
)
_AFTER_NOUN = (
    rf"(?=$|[,;:)/]| {GAP}| (?:{_PREPOSITION}|and|or|with|without|which|that|but|as|versus|if|seen|noted|identified|"
    r"intact|"
    r"projecting|terminating|measuring|compatible|consistent|suggesting|there|otherwise|grossly|unremarkable$|normal$|"
    rf"{VERB})\b)"
)
_LINK = (
    r"(?:consistent|compatible|represent|reflect|correspond|relate|indicate|due|secondary|from (?!the)|sequela|"
    r"favor)\w*"
)
_CAUSE = r"(?:(?:an?|subsegmental|chronic|old|pleural|calcified|compensatory) ){0,2}(?:atelecta|scar|granuloma)"
_SITE = r"(?:opacit(?:y|ies)|densit(?:y|ies)|disease|bases?|lobes?|lungs|angles?|markings|volumes|blunting|mediastinum)"

# Open-i's de-identifier took words such as "angle" and "node" for names. The word before tells which it was.
_FIXED_TERMS = rules(
    (rf"\bx-{BLANK}", "x-ray"),
    (rf"{BLANK}-a-{BLANK}", "Port-A-Cath"),
    (rf"{BLANK}-of-view", "field-of-view"),
    (rf"\b((?:left|right) (?:\w+ )?costophrenic|cardiophrenic) {BLANK}", r"\1 angle"),
    (rf"\b(costophrenic) {BLANK}(?= blunting| is| opac| pleural)", r"\1 angle"),
    (rf"\b(costophrenic) {BLANK}", r"\1 angles"),
    (rf"(\ban? (?:[\w-]+ ){{0,4}}lymph) {BLANK}|(\blymph) {BLANK}(?= is| calcif| enlarg)", r"\1\2 node"),
    (rf"\b(lymph) {BLANK}", r"\1 nodes"),
    (rf"\b(sternotomy) {BLANK}(?= is)", r"\1 wire"),
    (rf"\b(sternotomy) {BLANK}", r"\1 wires"),
    (rf"\b(fusion|orthopedic|orif|fixation) {BLANK}{_AFTER_NOUN}", r"\1 hardware"),
    (rf"\bheart(?= pulmonary {BLANK})", "heart and"),
    (rf"\b(pulmonary) {BLANK}(?=(?: otherwise)? (?:are|appear|remain)\b)", r"\1 vessels"),
    (rf"\b(pulmonary) {BLANK}(?= (?:is|and (?!vasc)|appears|within|normal)|,|$)", r"\1 vasculature"),
    (rf"\b(mediastinal) {BLANK}(?= are| appear\b)", r"\1 contours"),
    (rf"\b(right(?:-sided)? aortic) {BLANK}", r"\1 arch"),
    (rf"\b(aort)ic {BLANK}{_AFTER_NOUN}", r"\1a"),
    (rf"\b(superior) {BLANK} {BLANK}", r"\1 vena cava"),
    (rf"\b(injection|chest) {BLANK}(?= tip|(?: [\w{BLANK}]+){{0,7}} tip)", r"\1 port"),
    (rf"\b((?:left|right) heart) {BLANK}", r"\1 border"),
    (rf"^((?:the )?heart) {BLANK}(?=,| and| is| appears)", r"\1 size"),
    (rf"\b(bowel) {BLANK}(?= pattern)", r"\1 gas"),
    (rf"\b(lung) {BLANK}(?= are| bilaterally|$|,)", r"\1 fields"),
)
_HOLES = rules(
    (rf"{BLANK}(?:(?:[ /-]| / | very ){BLANK})+", BLANK),
    (rf"\b(lobes?) {BLANK}, ", r"\1 "),
    (rf"/{BLANK}|{BLANK}/|\b\w+-{BLANK}|{BLANK}-\w+|\({BLANK}\)", GAP),
    (rf"{BLANK}[- ]years?[- ]old(?: (?:fe)?male| (?:wo)?man)?(?: with)?", ""),
    (rf"^(?:incidental )?note (?:is )?{BLANK} of ", ""),
    (rf"(?:\bmeasuring )?{BLANK}(?: x {BLANK})?[ -][cm]m\b", GAP),
    (rf"\b(no|without) {BLANK} of ", r"\1 signs of "),
    (rf"(^|\b(?:scattered|some|are|few|several|multiple|patchy|streaky|small) ){BLANK} of (?!the )", r"\1areas of "),
    (rf"\b(?:most |more )?{BLANK} (?={_LINK})|^{BLANK} (?={_LINK})|(?<= ){BLANK} (?={_LINK})", ""),
    (rf"\b(?:most|more) {BLANK}(?= \w)", BLANK),
    (rf",? (?:the appearance )?(?:of )?which {BLANK}(?!{_AFTER_NOUN})|^the appearance {BLANK}(?!{_AFTER_NOUN})", ","),
    (rf"\b({_SITE}(?: {GAP})?) {BLANK}(?= {_CAUSE})", r"\1 representing"),
    (rf"\b({_SITE})(?: {GAP})? {BLANK}(?!{_AFTER_NOUN}| tip| (?:airspace )?(?:opac|dens|infil))", r"\1,"),
    (rf"\b(mild|small|minimal|large), {BLANK}(?!{_AFTER_NOUN})", r"\1"),
    (rf"\b[\d.]+ {BLANK}(?= nodul| mass| opac)", GAP),
    (rf"\b(is|are|be|appears?) {BLANK}(?= (?:normal|unremarkable|intact|seen|noted|within))", r"\1"),
    (rf"\b(?:measuring )?the {BLANK} of which", "which"),
    (rf"{BLANK}(?!{_AFTER_NOUN})", GAP),
    # What follows has lost a noun.
    (rf"^([^,]+), (?:the )?{BLANK}, and ", r"\1 and "),
    (rf"(?<=left ){BLANK} and (?=\d)|(?<=right ){BLANK} and (?=\d)", ""),
    (rf",? (?:and|or|and/or|versus) (?:the )?{BLANK}(?! of)|, (?:the )?{BLANK}(?=,| and| or)", ""),
    (rf"^(?:the )?{BLANK}(?:,| and) ", f"{GAP} "),
    (rf"\b(?:in|at|over|of|within) the (left|right) {BLANK}(?! of)", r"on the \1"),
    (rf"\bin {BLANK}(?=$|,| with| and| without)(?<=(?:is|re) in .)", "present"),
    (
        rf",? (?:(?:due|related|secondary|adjacent) to|(?:compatible|consistent) with|suggesting|{_PREPOSITION}|with) "
        rf"(?:the |an? )?{BLANK}(?! of)",
        GAP,
    ),
    (
        rf"(\b{_PREPOSITION} (?:the )?(?:[\w-]+ ){{0,3}}?(?:\w+(?:al|ar|ic|ior)|upper|lower|mid|left|right)) {BLANK}",
        r"\1 region",
    ),
)


def with_blanks(sentence: str) -> str:
    """With one sign for every placeholder, but for those in a fixed term, such as "lymph XXXX", which is made whole."""
    sentence, count = _PLACEHOLDER.subn(BLANK, sentence)
    return rewritten(sentence, _FIXED_TERMS) if count else sentence


def without_blanks(sentence: str) -> str:
    """A clause that has lost a noun goes, unless it states a finding: "The XXXX are intact" says nothing."""
    if BLANK not in sentence:
        return sentence
    clauses = clauses_of(rewritten(sentence, _HOLES))
    for clause in clauses:
        clause.is_dropped = BLANK in clause.words and not (names_a_finding(clause.words) or _SIZE.search(clause.words))
    return sentence_of(clauses).replace(BLANK, GAP)

"""Closing the holes that de-identification left: XXXX, ___ and [**...**].

A placeholder that hid a date, an adjective or an adverb just goes. Where the words around it make no sense without it,
their phrase goes too, or else their clause, as far as that costs no finding.
"""

import re
from collections.abc import Iterator

from studies.findings import STATING, Subtype
from studies.labelers.interface import OTHER
from studies.labelers.rules import read_statements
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

_PLACEHOLDER = re.compile(r"\bx{3,}\b(?:'[st]\b)?|_{2,}|\[\*\*.{0,80}?\*\*\]", re.I)
_PREPOSITION = (
    r"(?:of|in|at|on|to|over|for|from|within|by|along|near|above|below|beneath|under|into|overlying|through|involving|"
    r"around|throughout)"
)
_FUNCTION_WORD = (
    rf"(?:{_PREPOSITION}|{VERB}|and|or|with|without|which|that|but|as|versus|if|be|than|seen|noted|identified|"
    r"projecting|terminating|measuring|compatible|consistent|suggesting|there|otherwise|bilaterally|considering)\b"
)
_AFTER_NOUN = rf"(?=$|[,;:)/]| {GAP}| {_FUNCTION_WORD}| (?:grossly )?(?:intact|unremarkable|normal)$)"
_CAUSE = r"(?:(?:an?|subsegmental|chronic|old|pleural|calcified|compensatory) ){0,2}(?:atelecta|scar|granuloma)"
_OPACITY = r"(?:opacit(?:y|ies)|densit(?:y|ies)|disease|calcifications|granulomas|blunting)"
_SITE = rf"(?:{_OPACITY}|bases?|lobes?|lungs|angles?|markings|volumes|mediastinum)"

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
    (rf"\b((?:left|right)(?:-sided)? aortic) {BLANK}", r"\1 arch"),
    (rf"\b(aort)ic {BLANK}{_AFTER_NOUN}", r"\1a"),
    (rf"\b(superior) {BLANK} {BLANK}", r"\1 vena cava"),
    (rf"\b(injection|chest) {BLANK}(?= tip|(?: [\w{BLANK}]+){{0,7}} tip)", r"\1 port"),
    (rf"\b((?:left|right) heart) {BLANK}", r"\1 border"),
    (rf"^((?:the )?heart) {BLANK}(?=,| and| is| appears)", r"\1 size"),
    (rf"\b(bowel) {BLANK}(?= pattern)", r"\1 gas"),
    (rf"\b(lung) {BLANK}(?= are| bilaterally|$|,)", r"\1 fields"),
    (rf"\b(superior vena) {BLANK}", r"\1 cava"),
    (rf"\b(calcified (?:\w+ )?(?:mediastinal|hilar)) {BLANK}{_AFTER_NOUN}", r"\1 lymph nodes"),
    (rf"\b((?:prominent|enlarged|wide) (?:hilar|mediastinal)) {BLANK}{_AFTER_NOUN}", r"\1 contours"),
    (rf"\b(rotator) {BLANK}", r"\1 cuff"),
    (rf"\b(humeral) {BLANK}(?= bilateral|$|,)", r"\1 head"),
    (rf"\b(fat) {BLANK}", r"\1 pad"),
    (rf"\b(costodiaphragmatic) {BLANK}", r"\1 recess"),
    (rf"\b(cardiac) {BLANK}(?= (?:project|with leads|in (?:stable )?position))", r"\1 device"),
    (rf"\b(dual) {BLANK}(?= icd| pace)|\b(dual)-{BLANK}(?=(?: \w+){{0,2}} (?:icd|pace|cardiac))", r"\1\2-lead"),
    (rf"^(?:the )?{BLANK}(?= are (?:\w+ly )?(?:osteopenic|demineralized))", "bones"),
    (rf"(?:{BLANK} )?\bat {BLANK}(?= in part| partial| mild| moderate| \d)", "at least"),
    (rf"(?<=[a-z] ){BLANK}(?= as (?!described|compared|before|seen|above|well))", "such"),
    (rf"\b(is|are|remains?) in {BLANK}(?=$|,| with| and)", r"\1 in place"),
    (rf"\bless {BLANK}(?!-| than)", "less likely"),
)
_HOLES = rules(
    (rf"{BLANK}(?:(?:[ /-]| / | very |/ ){BLANK})+", BLANK),
    (rf"/{BLANK}|{BLANK}/|\({BLANK}\)", ""),
    (rf"\b\w+-{BLANK}|{BLANK}-\w+", BLANK),
    # A number or its unit.
    (rf"{BLANK}[- ]years?[- ]old(?: (?:fe)?male| (?:wo)?man)?(?: with)?", ""),
    (rf"(?:\bmeasuring )?{BLANK}(?: x {BLANK})?[ -][cm]m\b|(?:{BLANK} )?\b[\d.]+ {BLANK}(?= nodul| mass| opac)", GAP),
    (rf"(?<=left ){BLANK} and (?=\d)|(?<=right ){BLANK} and (?=\d)", ""),
    # A noun that says little.
    (rf"\ban? {BLANK} of (?=(?:\w+ )?(?:atelecta|scar|opacit|consolid))", "an area of "),
    (rf"(?<!no )(?<!without )(?<!the ){BLANK} of (?=(?:\w+ ){{0,2}}(?:atelecta|scar|opacit))", "areas of "),
    (rf"^the {BLANK} (?=negative)|{BLANK}[ -]like ", ""),
    (rf" ?\([^()]*{BLANK}\)(?<!\d .\))", ""),
    (rf"^(?:incidental )?note (?:is )?{BLANK} of |^the appearance {BLANK}(?!{_AFTER_NOUN})", ""),
    (rf"\b(no|without) {BLANK} of ", r"\1 signs of "),
    (rf"(^|\b(?:scattered|some|are|few|several|multiple|patchy|streaky|small) ){BLANK} of (?!the )", r"\1areas of "),
    (rf"(?:\ban? )?{BLANK} amount of", "some"),
    (rf"\b(?:measuring )?the {BLANK} of which", "which"),
    # An adverb.
    (rf"\b(angle|opacity|density|base|lobe) {BLANK} (represent|reflect)\b", r"\1 \2s"),
    (rf"^(this|these) (?:most )?{BLANK} (?=due|secondary|related)", r"\1 is "),
    (rf"(?:,? and|,) (?:most |more )?{BLANK} (represent|reflect|relate|indicate)(s?)\b", r", which \1\2"),
    (
        rf"(?:\b(?:most|more) |(?<=, )and )?{BLANK} (?=consistent|compatible|represent|reflect|correspond|relate|"
        rf"indicat|due|secondary|from (?!the|{BLANK})|favor)",
        "",
    ),
    (rf"(, ){BLANK} (?=(?:seen|appreciated|visualized|demonstrated) on (?:the )?(?:lateral|frontal|pa|ap))", r"\1"),
    (
        rf"\b(is|are|be|appears?|size|tip|effusion) {BLANK}"
        r"(?= (?:\w+ly )?(?:normal|unremarkable|intact|seen|noted|present|within|enlarged|demonstrated|distal|in the))",
        r"\1",
    ),
    (rf"\b(?:most|more) {BLANK}(?= \w)", BLANK),
    # A verb, between what is seen and what it is.
    (rf",? (?:(?:the|whose) appearance )?(?:of )?(?:which|whose appearance) {BLANK}(?= {_CAUSE})", " representing"),
    (
        rf"\b({_OPACITY}|{_OPACITY} (?:\w+ ){{2,5}}{_SITE}|angles?)(?: {GAP})? {BLANK}(?= {_CAUSE}| sequela)",
        r"\1 representing",
    ),
    (rf"\b({_SITE})(?: {GAP})? {BLANK}(?= {_CAUSE}| adjacent| bronchovasc| basilar)(?<!lobe .)", r"\1 with"),
    (rf"{BLANK} be\b", "may be"),
    (rf"(?<=appear to ){BLANK}|(?<=appears to ){BLANK}", "be"),
    (rf"\b(segment|lobe|aspect) {BLANK}(?= the )", r"\1 of"),
    (rf"\b(compatible|consistent) {BLANK}(?! with)", r"\1 with"),
    # An adjective, or an item of a list.
    (rf"\b(no|evidence of|without) {BLANK}, ", r"\1 "),
    (rf"\b(which (?:is|are)) {BLANK} to be\b", r"\1"),
    (rf"\b(bases?) {BLANK}(?= \w+(?:tion|sis|ing)\b)(?!{_AFTER_NOUN})", r"\1 with"),
    (rf"\b(patchy|streaky|linear|hazy|coarse) and {BLANK}(?!{_AFTER_NOUN})", r"\1"),
    (rf"\b(mild|small|minimal|large), {BLANK}(?!{_AFTER_NOUN})|\b(lobes?) {BLANK},(?= \w)", r"\1\2"),
    (rf"\bthere {BLANK} and ", "there are "),
    (rf"\b(there (?:is|are) |in |, ){BLANK} and (?=\w)(?<!, . and )", r"\1"),
    (rf"^([^,]+), (?:the )?{BLANK}, and ", r"\1 and "),
    (rf",? (?:and|or|and/or|versus) (?:the )?{BLANK}{_AFTER_NOUN}(?! of)|, (?:the )?{BLANK}(?=,| and| or)", ""),
    (rf"^(?:the )?{BLANK}(?:,| and) ", f"{GAP} "),
)
_MODIFIER = re.compile(
    rf"{BLANK}(?!{_AFTER_NOUN})(?! (?:the|body|aspect|margin|lumen|joints?|cell|sulci|alignment|spaces|loss|scan|"
    r"physiology|"
    r"factors|placement|pathology|etiology|study|ct|voluntary|mentally|chest(?! \w)|chest (?:in|if|for))\b)",
    re.I,
)
_GOVERNOR = (
    r"(?:(?:which |and )?(?:is |are )?(?:compatible|consistent|due|related|secondary|adjacent|similar|concerning|"
    r"in the setting|visualized|seen|noted) )?"
)
_PHRASE = re.compile(
    rf",? {_GOVERNOR}(?:{_PREPOSITION}|with|suggesting|versus|or|and|which)"
    rf"(?: (?!{_FUNCTION_WORD})[\w'-]+){{0,4}} {BLANK}"
    rf"(?: (?!{_FUNCTION_WORD})[\w'{BLANK}-]+)*(?: of (?:the )?(?:[\w{BLANK}]+ ?){{1,3}}?(?=$|[,;]))?",
    re.I,
)
_SIDE_ALONE = rules(
    (rf"\b(?:in|at|over|of|within) the (left|right) {BLANK}{_AFTER_NOUN}(?! of)", r"on the \1"),
    (rf"\b(?:in|at|over|of|within) (?:both|the bilateral) {BLANK}{_AFTER_NOUN}(?! of)", "bilaterally"),
)
_SINGULAR = rules(
    (
        rf"^((?:{GAP} )?(?:(?!and |there )[\w-]+ ){{0,3}}(?:mediastinum|vasculature|aorta|heart|tissue|trachea)) are\b",
        r"\1 is",
    ),
    (
        rf"^((?:{GAP} )?(?:(?!and )[\w-]+ ){{0,3}}(?:mediastinum|vasculature|aorta|heart|tissue|trachea) appear)\b",
        r"\1s",
    ),
)


def with_blanks(sentence: str) -> str:
    """With one sign for every placeholder, but for those in a fixed term, such as "lymph XXXX", which is made whole."""
    sentence, count = _PLACEHOLDER.subn(BLANK, sentence)
    if not count:
        return sentence
    sentence = rewritten(sentence, _FIXED_TERMS)
    return re.sub(r"^(aorta) appear\b", r"\1 appears", sentence, flags=re.I)


def with_holes(sentence: str) -> str:
    """With its placeholders taken out, and nothing mended."""
    return _PLACEHOLDER.sub(GAP, sentence)


def without_blanks(sentence: str) -> str:
    if BLANK not in sentence:
        return sentence
    sentence = _MODIFIER.sub(GAP, rewritten(sentence, _HOLES + _SIDE_ALONE))
    if BLANK in sentence:
        said = findings_in(sentence)
        sentence = next((each for each in _shorter(sentence) if findings_in(each) == said), sentence)
    return rewritten(sentence.replace(BLANK, GAP), _SINGULAR)


def _shorter(sentence: str) -> Iterator[str]:
    """The sentence without its damaged phrases, and then without its damaged clauses too."""
    for words in (_PHRASE.sub(_cut_phrase, sentence), sentence):
        clauses = clauses_of(words)
        for index, clause in enumerate(clauses):
            clause.is_dropped = BLANK in clause.words
            if clause.is_dropped and clause.has_verb and not any(each.has_verb for each in clauses[:index]):
                for subject in clauses[:index]:
                    subject.is_dropped = subject.is_dropped or not names_a_finding(subject.words)
        rest = sentence_of(clauses)
        yield rest if not clauses[0].is_dropped or names_a_finding(rest) or re.search(rf"\b{VERB}", rest) else ""


def _cut_phrase(phrase: re.Match[str]) -> str:
    """A phrase that a verb leads into cannot go alone: "the tip is at the XXXX"."""
    is_needed = re.search(rf"\b(?:{VERB}|be|represent\w*)$", phrase.string[: phrase.start()], re.I)
    is_subject = re.match(r",? (?:and|or)\b", phrase[0], re.I) and re.match(rf" {VERB}", phrase.string[phrase.end() :])
    return phrase[0] if is_needed or is_subject else f" {GAP}"


def findings_in(words: str) -> tuple[set[object], set[str]]:
    """Its findings, with their sides and grades, and the measurements and sides that it names."""
    words = words.replace(BLANK, "XXXX").replace(GAP, "")
    statements = (each for each in read_statements(words) if each.finding != OTHER)
    findings = {
        (each.certainty, each.subtype if each.certainty in STATING else Subtype(each.finding)) for each in statements
    }
    return {*findings}, {*re.findall(rf"{MEASUREMENT}|sternotom|left|right", words, re.I)}

"""Closing the holes that de-identification left: XXXX, ___ and [**...**].

A placeholder that hid a date, an adjective or an adverb just goes. One that hid a word which its sentence needs stays
as a blank, for damage.py.
"""

import re

from studies.reports.cleaning.remnants import BLANK, FUNCTION_WORD, GAP, PREPOSITION, Rules, rewritten, rules

_PLACEHOLDER = re.compile(r"\bx{3,}\b(?:'[st]\b)?|_{2,}|\[\*\*.{0,80}?\*\*\]", re.I)
_AFTER_NOUN = rf"(?=$|[,;:)/]| [({GAP}]| {FUNCTION_WORD}| (?:grossly )?(?:intact|unremarkable|normal)$)"
_CAUSE = r"(?:(?:an?|subsegmental|chronic|old|pleural|calcified|compensatory) ){0,2}(?:atelecta|scar|granuloma)"
_OPACITY = r"(?:opacit(?:y|ies)|densit(?:y|ies)|disease|calcifications|granulomas|blunting)"
_MEASURED = r"(?:\w+ ){0,2}(?:nodul|mass|opac)"
_SITE = rf"(?:{_OPACITY}|bases?|lobes?|lungs|angles?|markings|volumes|mediastinum)"

# Open-i's de-identifier took words such as "angle" and "node" for names. The word before tells which it was.
_FIXED_TERMS = rules(
    (rf"\bx-{BLANK}", "x-ray"),
    (rf"(?:{BLANK} )+(?=and lateral\b)", "frontal "),
    (rf"{BLANK}-a-{BLANK}", "Port-A-Cath"),
    (rf"{BLANK}-of-view", "field-of-view"),
    (rf"\b((?:left|right) (?:\w+ )?costophrenic|cardiophrenic) {BLANK}", r"\1 angle"),
    (rf"\b(costophrenic) {BLANK}(?= blunting| is| opac| pleural)", r"\1 angle"),
    (rf"\b(costophrenic) {BLANK}", r"\1 angles"),
    (rf"(\b(?:an?(?! few)|is) (?:[\w-]+ ){{0,4}}lymph) {BLANK}|(\blymph) {BLANK}(?= is| calcif| enlarg)", r"\1\2 node"),
    (rf"\b(lymph) {BLANK}", r"\1 nodes"),
    (rf"\b(sternotomy) {BLANK}(?= is| fragment)", r"\1 wire"),
    (rf"\b(sternotomy) {BLANK}", r"\1 wires"),
    (rf"\b(fusion|orthopedic|orif|fixation|stabilization|intramedullary) {BLANK}{_AFTER_NOUN}", r"\1 hardware"),
    (rf"\b(surgical) {BLANK}{_AFTER_NOUN}", r"\1 material"),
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
    (rf"(?:{BLANK}(?= loss)|(?<=loss of ){BLANK})(?=[^,;]*(?:vertebra|\b[TL]\d))", "height"),
    (rf"\b(on (?:the )?(?:frontal|lateral)) {BLANK}(?= {BLANK}|{_AFTER_NOUN})", r"\1 view"),
    (rf"\b(rotator) {BLANK}", r"\1 cuff"),
    (rf"\b(humeral) {BLANK}(?= bilateral|$|,)", r"\1 head"),
    (rf"\b(fat) {BLANK}", r"\1 pad"),
    (rf"\b(cardiac) {BLANK}(?= (?:project|with leads|in (?:stable )?position))", r"\1 device"),
    (rf"\b(dual) {BLANK}(?= icd| pace)|\b(dual)-{BLANK}(?=(?: \w+){{0,2}} (?:icd|pace|cardiac))", r"\1\2-lead"),
    (rf"^(?:the )?{BLANK}(?= are (?:\w+ly )?(?:osteopenic|demineralized))", "bones"),
    (rf"(?:{BLANK} )?\bat {BLANK}(?= in part| partial| mild| moderate| \d)", "at least"),
    (rf"(?<=[a-z] ){BLANK}(?= as (?!described|compared|before|seen|above|well))", "such"),
    (rf"\b(is|are|remains?) in {BLANK}(?=$|,| with| and)", r"\1 in place"),
    (rf"(?<=high ){BLANK}(?= for)|{BLANK}(?= factors)", "risk"),
    (rf"\bless {BLANK}(?!-| than)", "less likely"),
)
_RUNS = rules(
    (rf"{BLANK}(?:(?:[ /-]| / | very |/ ){BLANK})+", BLANK),
    (rf"/{BLANK}|{BLANK}/|\({BLANK}\)", ""),
    (rf"\b\w+-{BLANK}|{BLANK}(?:-\w+| shaped)|(?<=dated ){BLANK}, {BLANK}", BLANK),
    # A participle or an adverb: "clips XXXX over the neck".
    (rf"(\w\w(?:[^uia\W]s|le|ty)|tip|seen|noted) {BLANK}(?= (?!of|for){PREPOSITION}\b)", rf"\1 {GAP}"),
)
_HOLES = rules(
    # A number or its unit.
    (rf"{BLANK}[- ]years?[- ]old(?: (?:fe)?male| (?:wo)?man)?(?: with)?", ""),
    (rf"(?:\bmeasuring )?{BLANK}(?: x {BLANK})?[ -][cm]m\b|(?:{BLANK} )?\b[\d.]+ {BLANK}(?= {_MEASURED})", GAP),
    # A noun that says little.
    (rf"\ban? {BLANK} of (?=(?:\w+ )?(?:atelecta|scar|opacit|consolid))", "an area of "),
    (rf"(?<!no )(?<!without )(?<!the ){BLANK} of (?=(?:\w+ ){{0,2}}(?:atelecta|scar|opacit))", "areas of "),
    (rf"^the {BLANK} (?=negative)|{BLANK}[ -]like ", ""),
    (rf" ?\([^()]*{BLANK}\)(?<!\d .\))", ""),
    (rf"^(?:incidental )?note (?:is )?{BLANK} of |^the appearance {BLANK}(?!{_AFTER_NOUN})", ""),
    (rf"\b(no|without) {BLANK} of ", r"\1 signs of "),
    (rf"(?:\ban? )?{BLANK} amount of", "some"),
    # An adverb.
    (rf"\b(angle|opacity|density|base|lobe) {BLANK} (represent|reflect)\b", r"\1 \2s"),
    (rf"^(this|these) (?:most )?{BLANK} (?=due|secondary|related)", r"\1 is "),
    (rf"(?:,? and|,) (?:most |more )?{BLANK} (represent|reflect|relate|indicate)(s?)\b", r", which \1\2"),
    (
        rf"(?:\b(?:most|more) |(?<=, )and )?{BLANK} (?=consistent|compatible|represent|reflect|correspond|"
        rf"relate(?!d [^t])|indicat|due|secondary|from (?!the|{BLANK})|favor)",
        "",
    ),
    (rf"(, ){BLANK} (?=(?:seen|appreciated|visualized|demonstrated) on (?:the )?(?:lateral|frontal|pa|ap))", r"\1"),
    (
        rf"\b(is|are|not|be|appears?|size|tip|effusion) {BLANK}"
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
    # An adjective, or an item of a list.
    (rf"\b(no|evidence of|without) {BLANK}, ", r"\1 "),
    (rf"\b(which (?:is|are)) {BLANK} to be\b", r"\1"),
    (rf"\b(bases?) {BLANK}(?= \w+(?:tion|sis|ing)\b)(?!{_AFTER_NOUN})", r"\1 with"),
    (rf"\b(patchy|streaky|linear|hazy|coarse) and {BLANK}(?!{_AFTER_NOUN})", r"\1"),
    (rf"\b(mild|small|minimal|large), {BLANK}(?!{_AFTER_NOUN})|\b(lobes?) {BLANK},(?= \w)", r"\1\2"),
    (rf"\b(there (?:is|are) |in |, ){BLANK} and (?=\w)(?<!, . and )", r"\1"),
    (rf"^([^,]+), (?:the )?{BLANK}, and ", r"\1 and "),
    (rf",? (?:and|or|and/or|versus) (?:the )?{BLANK}{_AFTER_NOUN}(?! of)|, (?:the )?{BLANK}(?=,| and| or)", ""),
    (rf"^(?:the )?{BLANK}(?:,| and) ", f"{GAP} "),
)
_MODIFIER = re.compile(
    rf"{BLANK}(?!{_AFTER_NOUN})(?! (?:the|body|aspect|margin|lumen|joints?|cell|sulci|alignment|spaces|loss|scan|"
    r"physiology|related(?! to)|factors|placement|pathology|etiology|"
    r"study|ct|voluntary|mentally|chest(?! \w)|chest (?:in|if|for))\b)",
    re.I,
)
_ADJECTIVE = rf"(?:(?!{FUNCTION_WORD}|the |an? )[\w-]+ )"
_IS_SEEN = r"(?:projects|is (?:obscured|calcified|in \w+ position)|(?:is )?(?:noted|seen) with)"
# What was seen is not known, but the words around it still say where it is and what it is like.
SAFE_GUESSES = rules(
    (rf"((?:^|\b(?:is|with|also) )(?:{GAP} )?an? {_ADJECTIVE}{{0,4}}){BLANK}{_AFTER_NOUN}", r"\1structure"),
    (rf"^((?:the )?{_ADJECTIVE}{{1,4}}){BLANK}(?= {_IS_SEEN})", r"\1structure"),
    (rf"\b(?:in|at|over|of|within) the (left|right) {BLANK}{_AFTER_NOUN}(?! of)", r"on the \1"),
    (rf"\b(?:in|at|over|of|within) (?:both|the bilateral) {BLANK}{_AFTER_NOUN}(?! of)", "bilaterally"),
)
ALL_GUESSES = _HOLES + SAFE_GUESSES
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


def with_bare_blanks(sentence: str) -> str:
    """With no term made whole."""
    return _PLACEHOLDER.sub(BLANK, sentence)


def with_holes_closed(sentence: str, guesses: Rules) -> str:
    """Less the blanks that its grammar can do without, and those that these guesses fill."""
    return _MODIFIER.sub(GAP, rewritten(sentence, _RUNS + guesses)) if BLANK in sentence else sentence


def in_agreement(sentence: str) -> str:
    """Once "XXXX and" has gone from before it, a subject may be singular."""
    return rewritten(sentence, _SINGULAR)

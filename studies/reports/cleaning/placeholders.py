"""Closing the holes that de-identification left: XXXX, ___ and [**...**].

A placeholder that hid a date, an adjective or an adverb just goes. For any other, the words around it give a guess,
which is taken only if the labeler reads the sentence as before. What is still open then is a blank, for damage.py.
"""

import re

from studies.findings import Vocabulary
from studies.reports.cleaning.meaning import labels_in
from studies.reports.cleaning.remnants import BLANK, FUNCTION_WORD, GAP, PREPOSITION, VERB, Rules, rewritten
from studies.reports.qualifiers import GRADES, PATTERNS, PLACES

_PLACEHOLDER = re.compile(r"\bx{3,}\b(?:'[st]\b)?|_{2,}|\[\*\*.{0,80}?\*\*\]", re.I)
_PHRASE_ENDS = (
    rf"(?=$|[,;:)/]| [({GAP}]| {FUNCTION_WORD}| (?:remains?|question)\b| (?:grossly )?(?:intact|unremarkable|normal)$)"
)
_WORD = rf"(?:(?!{FUNCTION_WORD}|the |an? )[\w-]+ )"
_KIND = rf"(?:{'|'.join(sorted(GRADES | PATTERNS))}|hazy|coarse|confluent)"
_SIGN = r"(?:opacit(?:y|ies)|densit(?:y|ies)|disease|calcifications?|granulomas|nodes|blunting|congestion|factors)"
_STATE = r"(?:\w+ly )?(?:normal|unremarkable|intact|seen|noted|within|in the)"
_CAUSE = rf"{_WORD}{{0,2}}(?:atelecta|scar|granuloma|sequela)"
_PLACE = rf"(?:{'|'.join(sorted(PLACES))}|mediastinum|rib \d+)"
_SEEN = rf"\b({_SIGN}(?:(?: [\w{GAP}-]+){{1,6}} {_PLACE})?)(?: {GAP})?"

# Open-i's de-identifier took words such as "angle" and "node" for names. The word before tells which it was.
_NOUN_AFTER = {
    r"(?:costo|cardio)(?:phrenic|diaphragmatic)": "angle(s)",
    "lymph": "node(s)",
    "sternotomy": "wire(s)",
    "superior vena": "cava",
    "rotator": "cuff",
    "fat": "pad",
    "humeral(?= .(?: bilateral|$|,))": "head",
    r"bowel(?= . pattern)": "gas",
    rf"(?:injection|chest)(?=(?: [\w{BLANK}]+){{1,8}} tip)": "port",
    r"(?:left|right)(?: \w+)? (?:heart|cardiac|ventricular)(?! . (?:gen|dev))": "border",
    r"on (?:the )?(?:frontal|lateral|pa|ap)": "view",
}
_LAST_NOUN_AFTER = {
    r"calcified (?:\w+ )?(?:mediastinal|\w*hilar)": "lymph node(s)",
    "mediastinal|hilar": "contour(s)",
    r"pulmonary(?= .(?: otherwise)? (?:are|appear|remain)\b)": "vessels",
    "pulmonary(?! . and vasc)": "vasculature",
    "lung": "field(s)",
    "^(?:the )?heart": "size",
    r"(?:left|right)(?:-sided)? aortic|transverse": "arch",
    "wedge": "deformity",
    r"vertebral body|loss of(?: disc)?(?=[^,;]*vertebra)": "height",
    "surgical": "material",
    "fusion|orthopedic|orif|fixation|stabilization": "hardware",
    "cardiac|venous": "device",
    r"cardiac|sided chest|(?:left|right) chest|ivc|embolization|intramedullary": "implant",
    r"(?:is|are|remains?|noted) in(?= .(?:$|,| with| and))": "place",
}
_TERMS = (
    (rf"\bx-{BLANK}", "x-ray"),
    (rf"{BLANK}-a-{BLANK}", "Port-A-Cath"),
    (rf"{BLANK}-of-view", "field-of-view"),
    (rf"{BLANK}(?=/fluid|-filled|-distention)", "air"),
    (rf"(?<= ){BLANK}/(?=[a-z]{{2}})", ""),
    (rf"(?:{BLANK} )+(?=and lateral\b)", "frontal "),
    (rf"\b(superior) {BLANK} {BLANK}", r"\1 vena cava"),
    (rf"(right atrium and [^,;]{{0,40}}\bright) {BLANK}$", r"\1 ventricle"),
    (rf"\b(is|are) {BLANK}( on (?:the )?\w+ view)? to (?=be\b|represent)", r"\1 thought\2 to "),
    (rf"\b(dual)[ -]{BLANK}(?=(?: \w+){{0,2}} (?:icd|pace|cardiac))", r"\1-lead"),
    (rf"\bheart(?= pulmonary {BLANK})", "heart and"),
    *((rf"\b({before}) {BLANK}", rf"\1 {noun}") for before, noun in _NOUN_AFTER.items()),
    *((rf"\b({before}) {BLANK}{_PHRASE_ENDS}", rf"\1 {noun}") for before, noun in _LAST_NOUN_AFTER.items()),
    (rf"\b(aort)ic {BLANK}{_PHRASE_ENDS}", r"\1a"),
    (rf"{BLANK}(?= loss[^,;]*(?:vertebra|\b[TL]\d))", "height"),
    (rf"^(?:the )?{BLANK}(?= are (?:\w+ly )?(?:osteopenic|demineralized))", "bones"),
    (rf"(?:{BLANK} )?\bat {BLANK}(?= in part| partial| {_KIND}| \d| one| the| {BLANK} bilateral)", "at least"),
    (rf"(?<=[a-z] ){BLANK}(?= as (?!described|compared|before|seen|above|well))", "such"),
    (rf"(?<=high ){BLANK}(?= for)|{BLANK}(?= factors)", "risk"),
    (rf"\bless {BLANK}(?!-| than)", "less likely"),
    (rf"{BLANK} be\b", "may be"),
    (rf"{BLANK}(?= visualization| inspirat)", "limited"),
)
_NUMBER_OPEN = re.compile(r"\(s\)")
_ONE_BEFORE = re.compile(
    rf"(?:\b(?:an?|is|or) (?!few)(?:{_WORD}|[{BLANK}{GAP}] ){{0,5}}|"
    rf"(?<!ht and )(?<!ft and )\b(?:left|right) (?:\w+ )?(?:c\w+ic|lung) )\w+$",
    re.I,
)
_ONE_AFTER = re.compile(r" (?:is|appears|blunting|opacity|pleural|focal|airspace|fragment|enlargement|region)\b", re.I)
_RUNS = (
    (rf"{BLANK}(?:(?:[ /-]| / | very |/ ){BLANK})+", BLANK),
    (rf"/{BLANK}|{BLANK}/|\({BLANK}\)", ""),
    (rf"\b\w+-{BLANK}|{BLANK}(?:-\w+| shaped| like| onset| density(?= foreign))|(?<=dated ){BLANK}, {BLANK}", BLANK),
    # A participle or an adverb: "clips XXXX over the neck".
    (rf"(\w\w(?:[^uia\W]s|le|ty)|tip|seen|noted|stool) {BLANK}(?= (?!of|for)(?:{PREPOSITION}|seen)\b)", rf"\1 {GAP}"),
)
_GUESSES = (
    # A number or its unit.
    (rf"{BLANK}[- ]years?[- ]old(?: (?:fe)?male| (?:wo)?man)?(?: with)?", ""),
    (rf"(?:\bmeasuring )?{BLANK}(?: x {BLANK})?[ -][cm]m\b", GAP),
    (rf"(?:{BLANK} )?\b[\d.]+ {BLANK}(?= (?:\w+ ){{0,2}}(?:nodul(?!es)|mass\b|opacity))", GAP),
    # A noun that says little.
    (rf"\b(no|without) {BLANK} of ", r"\1 signs of "),
    (rf"(?<!the ){BLANK} of (?=(?:\w+ ){{0,2}}(?:atelecta|scar|opacit|consolid))", f"{GAP} area(s) of "),
    (rf"(?<=with ){BLANK} of ", "signs of "),
    (rf"^the {BLANK} (?=negative)|^(?:incidental )?note (?:is )?{BLANK} of | ?\([^()]*{BLANK}\)(?<!\d .\))", ""),
    (rf"(?:\ban? )?{BLANK} amount of", "some"),
    # An adverb.
    (rf"\b((?:nodule|{_SIGN})\b[^,;]*), (?:most )?{BLANK} (?=(?:an? )?{_CAUSE})", r"\1, likely "),
    (rf"\b(angle|opacity|density|base|lobe) {BLANK} (represent|reflect)\b", r"\1 \2s"),
    (rf"^(this|these) (?:most )?{BLANK} (?=due|secondary|related)", r"\1 is "),
    (rf"(?:(?<!,) and|,) (?:most |more )?{BLANK} (represent|reflect|relat|indicat)e?s?\b", r", \1ing"),
    (rf"(?:\b(?:most|more) )?{BLANK} (?=consistent|represent|reflect|correspond|indicat|due|favor)", ""),
    (rf"(?:\b(?:most|more) |(?<=, )and )?{BLANK} (?=compatible|secondary|relate(?!d [^t])|from (?!the|{BLANK}))", ""),
    (rf"(, ){BLANK} (?=(?:seen|appreciated|visualized|demonstrated) on (?:the )?(?:lateral|frontal|pa|ap))", r"\1"),
    (rf"\b(is|are|not|be|appears?|size|tip|effusion) {BLANK}(?= (?:{_STATE}|the [a-z]+ of))", r"\1"),
    (rf"\b(?:most|more) {BLANK}(?= \w)", BLANK),
    # A verb or a preposition.
    (rf"(?<=compatible ){BLANK}(?!{_PHRASE_ENDS})", "with"),
    (rf"(?<=appear to ){BLANK}|(?<=appears to ){BLANK}", "be"),
    (rf"\b(segment|lobe|aspect) {BLANK}(?= the )", r"\1 of"),
    (rf"(?<=leads ){BLANK}(?= the )", "overlie"),
    (rf"^(?:the )?(?:appearance|distribution) {BLANK}(?!{_PHRASE_ENDS})", ""),
    # A link between what is seen and what it is. A comma says least.
    (rf",? (?:the appearance (?:of )?which|whose appearance|which) {BLANK}(?= {_CAUSE})", ","),
    (rf"{_SEEN} {BLANK}(?= {_CAUSE})", r"\1 representing"),
    (rf"{_SEEN} {BLANK}(?!{_PHRASE_ENDS}| \w+ed (?:on|in|to)\b)", r"\1,"),
    (rf"(?<=lung volumes ){BLANK}(?!{_PHRASE_ENDS})", "with"),
    # An item of a list.
    (rf"(?<!is )(?<!are )\b({_KIND})(?:,| and) {BLANK}(?!{_PHRASE_ENDS})|\b(lobes?) {BLANK},(?= \w)", r"\1\2"),
    (rf"\b(no|evidence of|without) {BLANK}, ", r"\1 "),
    (
        rf"\b(there is|there are|in|the|\w+(?:al|ary|sed)) {BLANK} (?:and|or) (?={_WORD}|\w+$|{BLANK} \w+$)(?!both)",
        r"\1 ",
    ),
    (rf"^([^,]+), (?:the )?{BLANK}, and ", r"\1 and "),
    (rf",? (?:and|or|and/or|versus) (?:the )?{BLANK}{_PHRASE_ENDS}(?! of| than)|, (?:the )?{BLANK}(?=,| and| or)", ""),
    (rf"^(?:the )?{BLANK}, ([^,]+), and ", r"\1 and "),
    (rf"^(?:the )?{BLANK}(?:,| and) ", f"{GAP} "),
    # What was seen is not known, but the words around it still say where it is and what it is like.
    (rf"((?:^|\b(?:is|with|also) )(?:{GAP} )?an? {_WORD}{{0,4}}){BLANK}{_PHRASE_ENDS}", r"\1structure"),
    (rf"^((?:the )?{_WORD}{{1,4}}){BLANK}(?= (?:projects|is obscured|(?:is )?(?:noted|seen) with))", r"\1structure"),
    (rf"^((?:{GAP} )?(?:{_KIND}|prominent) {_WORD}{{1,4}}){BLANK}{_PHRASE_ENDS}", r"\1abnormality"),
    (rf"^(multiple {_WORD}{{1,4}}){BLANK}{_PHRASE_ENDS}", r"\1structures"),
    (rf"\b(?:in|at|over|overlying|of|within) the (left|right) {BLANK}{_PHRASE_ENDS}(?! of)", r"on the \1"),
    (rf"\b(?:in|at|over|of|within) (?:both|(?:the )?bilateral) {BLANK}{_PHRASE_ENDS}(?! of)", "bilaterally"),
)
_MODIFIER = re.compile(
    # A verb or a determiner takes no adjective, and these nouns say nothing without theirs.
    rf"{BLANK}(?!{_PHRASE_ENDS})(?! (?:the|recommended|remaining|\w+ing the|related(?! to)|aspect|margin|lumen|"
    rf"body|joints?|cell|sulci|alignment|spaces|loss|scan|physiology|(?:re)?placement|pathology|etiology|study|ct|"
    rf"voluntary|mentally|clinically|chest(?! (?!in\b|if\b|for\b|{VERB})\w))\b)",
    re.I,
)
_SUBJECT = (
    rf"^((?:{GAP} )?(?:the )?(?!there){_WORD}{{0,3}}(?:mediastinum|vasculature|aorta|heart|tissue|trachea|material))"
)
_AGREEMENT = (
    (rf"{_SUBJECT} are\b", r"\1 is"),
    (rf"{_SUBJECT} (appear|overlie)\b", r"\1 \2s"),
    (rf"^({_WORD}{{0,4}}(?:height|implant|structure))(?= are\b| appear\b)", r"\1s"),
)


def with_blanks(sentence: str, vocabulary: Vocabulary) -> str:
    """With one sign for every placeholder, but for those in a fixed term, such as "lymph XXXX", which is made whole."""
    sentence, count = _PLACEHOLDER.subn(BLANK, sentence)
    return in_agreement(_guessed(sentence, _TERMS, vocabulary)) if count else sentence


def with_holes_closed(sentence: str, vocabulary: Vocabulary) -> str:
    """Less the blanks that a guess fills, and those that its grammar can do without."""
    if BLANK not in sentence:
        return sentence
    return _MODIFIER.sub(GAP, _guessed(rewritten(sentence, _RUNS), _GUESSES, vocabulary))


def in_agreement(sentence: str) -> str:
    """A subject may have another number than its verb, once it is guessed or "XXXX and" has gone."""
    return rewritten(sentence, _AGREEMENT)


def _guessed(sentence: str, guesses: Rules, vocabulary: Vocabulary) -> str:
    def read(words: str) -> set[object]:
        return labels_in(words.replace(BLANK, "xxxx"), vocabulary)

    for guess in guesses:
        if (mended := rewritten(sentence, [guess])) != sentence:
            mended = _NUMBER_OPEN.sub(_numbered, mended)
            sentence = mended if read(sentence) in map(read, (mended, _MODIFIER.sub("", mended))) else sentence
    return sentence


def _numbered(noun: re.Match[str]) -> str:
    """The plural ending, unless the words around the noun ask for the singular."""
    return "" if _ONE_BEFORE.search(noun.string, 0, noun.start()) or _ONE_AFTER.match(noun.string, noun.end()) else "s"

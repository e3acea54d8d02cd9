"""Taking out the mentions of an earlier study: "since yesterday", "previously seen", "(was 8 mm)"."""

import re

from studies.reports.cleaning.remnants import BLANK, MEASUREMENT, VERB, VOID

THEN = "«"
"""Stands where an earlier study was mentioned. Beside it, "larger" compares with that, not with the other side."""
CHANGED = "↕"
"""Stands for "stable", "new", "slightly worse" and their like."""

_MONTH = r"(?:jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|ust|[eo]m?ber|\.)?"
_COUNT = r"(?:\d+|an?|one|two|three|four|five|six|several|a few)"
_DURATION = rf"(?:(?:approximately|about|over|at least) )?(?:{_COUNT} )?(?:minute|hour|day|week|month|year)s?"
_DATE = (
    rf"\d{{1,4}}(?:[/-]\d{{1,4}}){{2}}|\d\d?/\d{{1,4}}|(?:\d\d? )?{_MONTH}(?: \d\d?\w{{0,2}})?,? \d{{4}}|"
    rf"{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? {_MONTH}|(?:19|20)\d\d|"
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
)
_TIME = r"\d\d?[:.]\d\d ?[ap]\.?m\.?|\d\d?:\d\d(?: hours| hrs)?|\d{4}(?: hours| hrs)?|\d\d? ?[ap]\.?m\.?|noon|midnight"
_MOMENT = (
    rf"(?:{BLANK}(?: hours| [ap]\.m\.?)?|{_DATE}|{_TIME}|yesterday(?: morning| evening)?|earlier today|"
    rf"(?:earlier )?this (?:morning|evening|afternoon)|{_DURATION} (?:ago|earlier|prior|before|previously)|"
    r"(?:earlier )?(?:on |in )?(?:the )?(?:same|previous|prior) (?:day|date|evening)|earlier in the day|the day before|"
    r"this date|"
    r"last (?:night|week|month|year)|admission)(?!\w)"
)
WHEN = rf"{_MOMENT}(?:,? (?:at |on )?{_MOMENT}| today| and {_MOMENT}(?=$|,)){{0,3}}"

EARLIER = r"(?:prior|previous|preceding|earlier|last|recent|comparison|older|old|outside|baseline|initial|pre-?op\w*)"
_KIND = (
    r"(?:(?:chest|portable|ap|pa|frontal|lateral|abdom\w+|ct|pet|available|plain|x-ray|radiographic|computed) ){0,3}"
)
_STUDY = (
    r"(?:stud(?:y|ies)|exam(?:ination)?s?|radiographs?|films?|x-?rays?|cxrs?|cta?s?|scans?|imag(?:es?|ing)|"
    r"comparisons?|tomogra\w+)\b"
)
_DETERMINER = r"(?:(?:the|an?|that|those|of|on|multiple|several|most|patient's|immediately|his|her) ){0,4}"
_DATED = rf"(?:,? (?:(?:of|from|dated|on|in|at|performed|obtained|done|taken) ){{0,2}}{WHEN})"
_NO_NOUN = rf"(?=$|[,;:)]| (?:and|with|but|the|there|no|an?|which|in|{VERB})\b)"
_NAMED_STUDY = rf"(?:(?:{EARLIER}|{_MOMENT}(?:'s)?) ){{1,3}}{_KIND}(?:{_STUDY}|chest\b|one\b|{BLANK})"
_EARLIER_STUDY = (
    rf"{_DETERMINER}(?:{_NAMED_STUDY}(?: of the chest)?{_DATED}{{0,2}}|{_KIND}{_STUDY}{_DATED}{{1,2}}|"
    rf"(?:recent )?(?:priors?|previous(?:ly)?|before|earlier|comparison)(?:{_DATED}|{_NO_NOUN}))"
)
ANY_STUDY = (
    rf"(?:{_EARLIER_STUDY}|{WHEN}|{_DETERMINER}{_KIND}{_STUDY}|(?:the )?(?:prior|previous|{BLANK}{_DATED})(?!\w))"
)
SEEN = (
    r"(?:seen|noted|described|identified|demonstrated|visuali[sz]ed|reported|present|observed|evident|visible|"
    r"appreciated|shown|mentioned|questioned|suspected|characteri[sz]ed|evaluated|assessed|apparent|there)"
)
TODAY = (
    r"(?:(?:on|in) (?:the |this )?(?:current|present|today's|this) (?:chest )?(?:study|exam(?:ination)?|radiographs?|"
    r"film|image)|today(?!'))"
)
_GRADE = r"(?:trace|small|moderate|large|mild|severe)"
_SEEN_THEN = rf"{SEEN} (?:(?:on|in) {_EARLIER_STUDY}|previously|before\b)"
_ADVERBS = r"(?:(?:also|not|well|better|best|more|\w+ly)[ -]){0,3}"

NAMES_EARLIER_STUDY = re.compile(rf"\bcomparisons?\b|\b{EARLIER} {_KIND}{_STUDY}", re.I)

EARLIER_STUDIES = (
    (
        r"^(?:once )?again,? (?:seen|noted|demonstrated|identified|observed|visuali[sz]ed|present) (is|are)\b",
        r"there \1",
    ),
    (
        rf"\b{MEASUREMENT} (?=[^;]* now (?:measur\w+ )?(?:about |approximately )?{MEASUREMENT}(?! above| below| from))",
        "",
    ),
    (rf"^(the )?{_GRADE} (?=(?:(?! with |, (?!now)| and (?!is |are |now )).)* now {_GRADE}(?:$|[,;]| in ))", r"\1"),
    (
        rf",? which (?:was|were) (?:previously )?{_GRADE}(?: previously| before)?,?(?= (?:is|are) now)|"
        rf"^what was an? {_GRADE} ",
        "",
    ),
    (r", (?:which was )?previously (?:in|at|within|located|positioned|\w+ing) [^,;]*(?:,|$)", f" {THEN}"),
    (rf"\b(?:first|initially|originally) {SEEN} (?:on|in) {ANY_STUDY}|\b(?:placed|inserted) (?:on |at )?{WHEN}", THEN),
    (r"\b(?:once |yet )?again\b,?|\bstill\b|\bnow\b|\bcurrently\b|\bpre-?existing\b", ""),
    (rf"^comparison:? {WHEN}(?!,? \w)|^comparison:? {BLANK}(?:,? {BLANK})*", THEN),
    (
        r"\b(?:when |as |if )?(?:compared|comparing|(?:in|by) comparison|comparison (?:is|was) made) "
        rf"(?:to|with) {ANY_STUDY}",
        THEN,
    ),
    (rf"\b(?:in the absence of|given the lack of) {_EARLIER_STUDY}", THEN),
    (rf"\b(?:since|dating back to)(?: at least| at)? (?:{ANY_STUDY}|then\b)|\bas before\b", THEN),
    (rf"\b(?:which|that) (?:was|were|has|have|does|do|seems?) (?:\w+ ){{0,4}}{_SEEN_THEN}", THEN),
    (rf"(\bpreviously {SEEN} [^,;]* (?:is|are) not {SEEN}) (?:on|in) (?:the )?{BLANK} {_STUDY}", r"\1"),
    (rf"\b(not well {SEEN}) (?:on|in) {BLANK} {_STUDY}", r"\1"),
    (rf"\b(?:is|was) {_ADVERBS}(?:{_SEEN_THEN}|previously {SEEN})", f"is {CHANGED}"),
    (rf"\b(?:are|were) {_ADVERBS}(?:{_SEEN_THEN}|previously {SEEN})", f"are {CHANGED}"),
    (rf"\b(?:as )?{_ADVERBS}{_SEEN_THEN}", THEN),
    (rf"\b(?:as |not )?(?:previously|earlier)[- ](?:{SEEN}|placed|inserted)(?: (?:on|in) {ANY_STUDY})?", THEN),
    (
        r"\b(?:from|(?:than|as(?= it| they| on| in))(?: it was| they were)?(?: on| in| at)?|relative to|"
        rf"versus) {_EARLIER_STUDY}",
        THEN,
    ),
    (rf"\b(?:than|as(?= it| they))(?: it was| they were)?(?: on| in| at)? {WHEN}", THEN),
    (
        rf"\b(similar(?: in \w+)?|identical|comparable|unchanged|stable) (?:to|with|on|in) "
        rf"(?:{_EARLIER_STUDY}|(?:the {BLANK} from )?{WHEN})",
        rf"\1 {THEN}",
    ),
    (
        r"\b(?:in|during|over) the (?:interval|interim)\b|\bovernight\b|"
        rf"\bover (?:time\b|the (?:past|last) {_DURATION})",
        THEN,
    ),
    (rf"\b(stable|unchanged) (?:for|over) {_DURATION}", rf"\1 {THEN}"),
    # A size or grade that it had then: "from 8 mm to 12 mm", "(previously 8 mm)".
    (rf"\bfrom (?:{MEASUREMENT}|[\d.]+|{_GRADE}) to (?=\d|{_GRADE})", f"{THEN} to "),
    (
        rf"\b(?:previously|formerly|(?:up|down|increased|decreased) from|(?<=[,(] )was|(?<=\()was|compared (?:to|with))"
        rf"(?: measur\w+)?(?: about| approximately)? (?:{MEASUREMENT}(?: above the carina)?|{_GRADE}(?=$|[,;)]))"
        rf"(?: previously| before| (?:on|in) {ANY_STUDY}| {WHEN})?",
        THEN,
    ),
    (
        rf"({THEN}[^,;]*) (is|are) (?:not|no longer) (?:\w+ly )?{SEEN}(?: {TODAY})?(?=$|[,;]| and| with)",
        rf"\1 \2 {VOID}",
    ),
    (rf"(?:\bas {SEEN} )?\bon (?:the )?{EARLIER} (?:\w+ ){{0,3}}{_STUDY}$", THEN),
    (r"\bpreviously\b", THEN),
)

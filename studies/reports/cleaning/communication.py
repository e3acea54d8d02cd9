"""Taking out who was told and who signed, and keeping what they were told."""

import re

from studies.findings import Vocabulary
from studies.reports.cleaning.earlier_studies import WHEN
from studies.reports.cleaning.remnants import BLANK, GAP, clauses_of, describes_the_chest, sentence_of

_TOLD = (
    r"(?:discuss(?:ed|ion)(?! (?:above|below))|communicat(?:ed|ion)(?! between| with the (?:pleura|bronch|airway))|"
    r"notif(?:ied|ication)|(?:tele)?phoned?|paged?r?|conveyed|relayed|informed|alerted|contacted|"
    r"(?<!so-)(?<!so )called|"
    r"told|advised(?= of)|(?:reported|given|sent|faxed|emailed|delivered|provided|transmitted|escalated)(?= to)|"
    r"spoken?|flagged|aware|acknowledg\w+|read[- ]back|wet read(?:ing)?|voicemail|dictat(?:ed|ion)|"
    r"(?:co-?)?signed|verified|authenticated|validated|"
    r"transcribed|(?:reviewed|read|reported|interpreted|finali[sz]ed|authori[sz]ed)(?= with| by)|approved|attest\w*|"
    r"critical (?:result|value)s?|agrees?|concurs?|(?<=I )reviewed|(?<=have )reviewed|personally|messages?|"
    r"(?<=was )left(?= for| with)|entered into|thank you|please (?:call|contact|page))\b"
)
_ROLE = (
    r"(?:team|physician|resident|attending|nurse|doctor|radiologist|surgeon|clinician|provider|fellow|intern|registrar|"
    r"consultant|staff|service|department|officer|practitioner|icu|micu|sicu|ed|er|ward|md|rn|np|m\.d\.?)\b"
)
_NAME = (
    rf"(?:{BLANK}|(?!(?:at|on|by|of|in|was|is|has|and|who|via|the|about|that|regarding)\b|{_TOLD})(?-i:[A-Z])[\w'’.-]*)"
)
_PERSON = re.compile(rf"\b(?:drs?|doctor|nurse|mrs?|ms|prof)\b\.?(?: {_NAME}){{1,3}}", re.I)

COMMUNICATION = re.compile(rf"\b(?:{_TOLD}|drs?\b|(?:attending|staff) radiologist|by: )", re.I)

_NOTE = re.compile(
    rf"(?:\b(?:which|who|that|and) )?(?:\b(?:was|were|is|are|has been|have been|will be) )?(?:\b(?:\w+ly|also|made) )*"
    rf"\b{_TOLD}|(?:\b(?:with|to|by|per) )?(?:\b(?:the|an?) (?:[\w-]+ ){{0,2}})?\b(?:dr\b|{_ROLE})|\b(?:at|on) {WHEN}|"
    rf"\b(?:by|via|over the) (?:tele)?phone\b|\d\d?:\d\d",
    re.I,
)
_LEAD = re.compile(
    r"^\W*(?:(?:I|we|these|this|the|an?|critical|above|urgent|preliminary|findings?|results?|presence|of|about|"
    r"regarding|concerning|including|that|was|is)\b ?)*",
    re.I,
)
_OF_THE_NOTE = re.compile(
    r"(?:(?:as|an?|teaching|the|these|this|all|above|my|i|we|and|at|on|of|time|critical|urgent|preliminary|final|"
    r"findings?|results?|"
    rf"recommendations?|note|report|case|study|images?|reviewed|was|were|have|per|{_ROLE}|{WHEN})\W*)*",
    re.I,
)
_ADVICE = re.compile(r"(?:should|must|needs?|recommend)\b", re.I)


def without_communication(sentence: str, vocabulary: Vocabulary) -> str:
    if not COMMUNICATION.search(sentence):
        return sentence
    sentence = re.sub(r" ?\(([^()]*)\)", lambda aside: GAP if COMMUNICATION.search(aside[1]) else aside[0], sentence)
    clauses = clauses_of(_PERSON.sub("Dr", sentence))
    first = next((index for index, clause in enumerate(clauses) if COMMUNICATION.search(clause.words)), len(clauses))
    for clause in clauses[:first]:
        clause.is_dropped = bool(_OF_THE_NOTE.fullmatch(clause.words))
    for clause in clauses[first:]:
        pieces = _NOTE.split(clause.words)
        if len(pieces) > 1 or re.match(r"including|regarding", clause.words, re.I):
            told = (_LEAD.sub("", piece).strip() for piece in pieces)
            clause.words = ", ".join(each for each in told if describes_the_chest(each, vocabulary))
        clause.is_dropped = not (describes_the_chest(clause.words, vocabulary) or _ADVICE.match(clause.words))
    return sentence_of(clauses)

"""Finding a report's headings: in any case, mid-line, merged, in Markdown, or with a letter lost."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class HeadingKind(Enum):
    FINDINGS = auto()
    IMPRESSION = auto()
    MERGED = auto()
    INDICATION = auto()
    PREAMBLE = auto()
    """About the examination. An unheaded body often follows it."""
    BODY = auto()
    """Such as "PORTABLE CHEST:" or "REPORT:", which stands in for a missing findings heading."""
    ADDENDUM = auto()
    ASIDE = auto()
    """An attestation, a signature or a ruled line. It is all heading, and the section goes on after it."""
    OTHER = auto()


class Heading(NamedTuple):
    kind: HeadingKind
    start: int
    end: int


_NAMES = {
    HeadingKind.FINDINGS: "findings, finding, observations, description, narrative findings, chest findings, "
    "imaging findings, radiographic findings, radiological findings, key findings, main findings, "
    "detailed findings, key observations",
    HeadingKind.IMPRESSION: "impression, impressions, conclusion, conclusions, opinion, summary, interpretation, "
    "assessment, imp, final impression, overall impression, impression and recommendation, "
    "impression and recommendations",
    HeadingKind.MERGED: "findings and impression, findings impression, impression and findings, impression findings, "
    "findings and conclusion, findings conclusion",
    HeadingKind.INDICATION: "indication, indications, history, hx, clinical, clinical history, clinical indication, "
    "clinical information, clinical info, clinical details, clinical data, clinical notes, clinical question, "
    "clinical statement, clinical summary, clinical findings, clinical impression, clinical diagnosis, "
    "medical history, past medical history, relevant history, clinical history and indication, "
    "patient history, question, reason, reason for exam, reason for examination, reason for this examination, "
    "reason for study, reason for request, reason for referral, indication for exam, indication for study, "
    "chief complaint, symptoms, admitting diagnosis, referring diagnosis, underlying medical condition",
    HeadingKind.PREAMBLE: "comparison, comparisons, comparison study, comparison studies, comparison exam, "
    "prior studies, technique, exam, examination, study, procedure, type of examination, views, date, exam date",
    HeadingKind.BODY: "narrative, report, result, results, final report, original report",
    HeadingKind.ADDENDUM: "addendum, final addendum, report addendum, addendum report, addendum to report, correction, "
    "amendment, erratum",
    HeadingKind.OTHER: "recommendation, recommendations, notification, communication, wet read, signed, signed by, "
    "electronically signed by, dictated by, reported by, accession number, end of impression, "
    "provisional findings impression, findings impression pfi, summary code",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split(", ")}
_LONG_NAMES = [name for name in _KINDS if len(name) >= 7]
_LONGEST = 50

_WORD = re.compile(r"[^\W\d_]{2,}")
_COLON = re.compile(r"[:：](?:[:-](?=\s)|[*_]{1,3}(?!\w))?")
_OPENING = re.compile(r"(?:(?:\A|(?<=[\n\r.!?;:]))[\s#*_=>\[-]*|(?<![^\n])[ #*]*\d[.)] [*_]*|[*_]{2})\Z")
_ALONE = re.compile(
    r"(?:^|(?<=\. ))[ \t#*_=\[]{0,40}(?P<name>[A-Za-z][A-Za-z &/]{4,30}?)"
    r"(?:[ \t*_=#\].]{0,20}\r?$(?:\n[=-]{3,}\r?$)?|\*\*|\]| {0,3}[–—;]| {0,3}-+ )",
    re.M,
)
_BEFORE_SENTENCE = re.compile(
    r"(?:^[ \t]{0,40}|(?<=\. ))(?=[A-Z])(?P<name>(?i:findings|impression|conclusion|indication|history|addendum))"
    r"\.? +(?=[A-Z][a-z]|A |\d\.)",
    re.M,
)
_MID_SENTENCE = re.compile(r"[\w,][ \t\r]*\n\Z")
_ANY_INDICATION = re.compile(
    r"^[ \t#*]{0,40}(?:[a-z]{1,20} ){0,2}(?:history|indications?|reason|referral|clinical(?! correlation))"
    r"(?:[ /][a-z]{1,20}){0,3}\*{0,2}:\*{0,2}",
    re.M | re.I,
)
_VIEW = re.compile(
    r"^[ \t]{0,40}(?=[A-Z ,]{0,60}\b(?:CHEST|VIEWS?|RADIOGRAPHS?)\b)"
    r"(?:(?:CHEST|VIEWS?|RADIOGRAPHS?|PA|AP|AND|LATERAL|PORTABLE|FRONTAL|SINGLE|ONE|TWO|UPRIGHT|SUPINE|OF|THE)"
    r"[ ,]{0,3}){2,10}:",
    re.M,
)
_DATED_ADDENDUM = re.compile(
    r"^[ \t*=-]{0,40}(?:final )?addendum(?:[ ,(#-]{1,4}(?:by [A-Za-z_. ,]{2,40}?(?= on |:)|on|at|dated|no\.|"
    r"[ap]\.?m\.?|\d++(?:[/:.-]\d++)*+|_{3})){1,9}\)?[ *=-]{0,20}(?::|$)",
    re.M | re.I,
)
_TITLE_WORD = (
    r"(?:chest|thorax|cxr|views?|radiographs?|x-?rays?|films?|exam(?:ination)?|study|pa|ap|and|lat(?:eral)?|portable|"
    r"port|frontal|single|one|two|(?:semi-?)?(?:upright|erect)|supine|bedside|of|the|on|at|from|dated|performed|"
    r"obtained|hours|hrs|[ap]\.?m|\d{1,4}|_{3}|x{4}|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|august|"
    r"(?:septem|octo|novem|decem)ber)(?![^\W\d])(?!(?<=\d)\d)"
)
_TITLE = re.compile(
    rf"^[ \t]{{0,40}}(?=.{{0,60}}\b(?:chest|cxr|radiograph))(?:{_TITLE_WORD}[ ,.:/()&-]{{0,4}}){{2,30}}"
    r"(?:\r?$|(?<=[.:] )(?=(?-i:[A-Z])))",
    re.M | re.I,
)
_CODED_SUMMARY = re.compile(
    r"\bsummary(?: code)?[ :]{1,4}\d[ :.-]{1,4}(?:no significant abnormalit|abnormal, prev|possibl[ey] significant)"
    r"[\w ,/-]{0,60}\.?",
    re.I,
)
_ASIDE = re.compile(
    r"\bI(?: have|, the \w+ \w+,(?: have)?)?\s+(?:personally\s+)?reviewed\s[^.]{0,120}\b(?:agreed?|concur)"
    r"\s+with\s+(?:th(?:e|is)\s+)?(?:[\w']+\s+)?(?:report|findings|interpretation)(?:\s+(?:as|transcribed|above|written))*\s*(?:\.|$)|"
    r"(?:^[ \t]{0,40}|(?<=\. ))By: [^\n:]{0,60}\bon: *[\d/_-]*|"
    r"\bThis report has been anonymized\.(?:\s+All dates[^.]{0,120}\.)?|"
    r"\bPhysician to Physician Radiology Consult Line:[ \d()-]*|"
    r"^[ \t]{0,40}(?:_{10,}|={10,}|-{10,})[ \t\r]*$",
    re.M | re.I,
)
READ_OUT = (HeadingKind.FINDINGS, HeadingKind.IMPRESSION, HeadingKind.MERGED)


def find_headings(text: str) -> list[Heading]:
    found = [*_before_colons(text), *_without_colons(text)]
    found += [Heading(HeadingKind.BODY, *view.span()) for view in _VIEW.finditer(text)]
    found += [Heading(HeadingKind.ADDENDUM, *line.span()) for line in _DATED_ADDENDUM.finditer(text)]
    found += [
        Heading(HeadingKind.ASIDE, *each.span()) for aside in (_ASIDE, _CODED_SUMMARY) for each in aside.finditer(text)
    ]
    found = [each for each in found if each.kind != HeadingKind.IMPRESSION or not _is_coded(text, each)]
    # Below the findings, "Clinical significance:" is the radiologist's own word, which no blinded reader may see.
    limit = min((heading.start for heading in found if heading.kind in READ_OUT), default=len(text))
    found += [Heading(HeadingKind.INDICATION, *line.span()) for line in _ANY_INDICATION.finditer(text, 0, limit)]
    found += [Heading(HeadingKind.BODY, *title.span()) for title in _TITLE.finditer(text, 0, limit)]
    headings: list[Heading] = []
    for heading in sorted(found, key=lambda heading: (heading.start, -heading.end)):
        if not headings or heading.start >= headings[-1].end:
            headings.append(heading)
    return headings


def _is_coded(text: str, heading: Heading) -> bool:
    """At Stanford "SUMMARY:" heads a code for the report's urgency, and no impression."""
    code = _CODED_SUMMARY.search(text, heading.start, heading.end + 60)
    return bool(code and code.start() < heading.end)


def _before_colons(text: str) -> Iterator[Heading]:
    floor = 0
    for colon in _COLON.finditer(text):
        floor = max(floor, colon.start() - _LONGEST)
        for word in list(_WORD.finditer(text, floor, colon.start()))[-4:]:
            name = text[word.start() : colon.start()]
            if re.search(r"[.,\n\d]", name.rstrip()) or not (kind := _kind_named(name)):
                continue
            opening = _OPENING.search(text, max(0, word.start() - 12), word.start())
            # Mid-sentence only a capital makes a heading: "the following findings:" is none.
            if opening or name[0].isupper():
                yield Heading(kind, max(floor, opening.start()) if opening else word.start(), colon.end())
                break
        floor = colon.end()


def _without_colons(text: str) -> Iterator[Heading]:
    for found in (*_ALONE.finditer(text), *_BEFORE_SENTENCE.finditer(text)):
        # In "NO ACUTE / FINDINGS." the line was only wrapped.
        is_wrapped = "." in found[0] and _MID_SENTENCE.search(text, max(0, found.start() - 8), found.start())
        if not is_wrapped and (kind := _kind_named(found["name"])):
            yield Heading(kind, *found.span())


@lru_cache(maxsize=4096)
def _kind_named(written: str) -> HeadingKind | None:
    name = " ".join(_WORD.findall(written.lower().replace("&", " and ")))
    if name in _KINDS:
        return _KINDS[name]
    spellings = [
        known for known in _LONG_NAMES if abs(len(known) - len(name)) <= 1 and known.count(" ") == name.count(" ")
    ]
    close = get_close_matches(name, spellings, n=1, cutoff=0.87)
    return _KINDS[close[0]] if close else None

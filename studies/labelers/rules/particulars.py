"""A statement's site, size and change, from the words around its finding."""

import re
from typing import NamedTuple

from studies.reports.sentences import Span

_LEVEL = r"upper|mid(?:dle)?|lower|superior|inferior|anterior|posterior|lateral|medial|proximal|distal"
_ORDINAL = r"\d{1,2}(?:st|nd|rd|th)|first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th"
_SITE = re.compile(
    rf"\b(?:(?:(?:{_LEVEL}|{_ORDINAL})(?:[\s-]+|,\s+)(?:and\s+|to\s+|through\s+)?){{0,4}}"
    r"(?:(?:lung\s+)?(?:lobes?|zones?|bases?|apex|apices|fields?)|midlungs?|hemithorax|ribs?|clavicle|"
    r"humerus|scapula|sternum|hil(?:um|a)|(?:thoracic|lumbar) (?:spine|vertebra\w*)|costophrenic (?:angles?|sulcus)|"
    r"main(?:\s?stem)? bronchus|svc|(?:superior )?vena cava|cavoatrial junction|atrium|ventricle|stomach|o?esophagus|"
    r"duodenum|trachea|azygos vein|fissure)"
    r"|(?:upper|mid|lower)[\s-]lungs?|(?:bi)?(?:bas(?:al|ilar)|apical)|(?:peri|infra|supra)?hilar|retrocardiac|lingular?|subpulmonic|r[uml]l|l[ul]l)\b",
    re.I,
)
_NUMBER = r"\d{1,3}(?:\.\d{1,2})?"
_SIZE = re.compile(
    rf"(?<![\d.]){_NUMBER}(?:\s?(?:[cm]m)?\s?(?:x|×|by|to|-)\s?{_NUMBER}){{0,2}}"
    r"[\s-]?(?:[cm]m|(?:centi|milli)met(?:er|re)s?)\b"
    r"(?!\s+(?:above|below|from|beyond|past|short|proximal|distal|superior|inferior|cranial|caudal))",
    re.I,
)
_CHANGING = r"(?:chang|increas|decreas|improv|worsen|progress|resol)\w+|larger|smaller|worse|better"
_HOW = (
    r"(?:(?:significant|appreciabl|substantial|interval|slight|mild|minimal|marked|further|been|complete)\w*\s+){0,2}"
)
_CHANGE = re.compile(
    rf"\b(?:(?P<unchanged>(?:no|not|without|little)\s+{_HOW}(?:{_CHANGING})|unchanged|stable|persist\w*|similar|"
    r"re-?demonstrat\w+|again|remains?|still)"
    r"|(?P<better>(?:partial|incomplete|near|almost)\w*[\s-]+(?:complete\w*\s+)?(?:resol|clear)\w+|improv\w+|resolving|"
    rf"decreasing|smaller(?! than (?:on )?(?:the )?(?:left|right))|(?:has|have|is|are|interval)\s+{_HOW}decreased?|"
    r"decreased?(?= (?:in|since|from|compared)))"
    r"|(?P<resolved>resolved|resolution(?= of)|cleared|no longer|removed|removal)"
    r"|(?P<worse>worsen\w+|progress(?:ed|ing|ion)|increasing|enlarging|grown|"
    rf"(?:larger|worse)(?! (?:than|on))|(?:has|have|interval)\s+{_HOW}increased?|"
    r"increased?(?= (?:in|since|from|compared)))"
    r"|(?P<new>new(?:ly)?|developed|development))\b",
    re.I,
)


class Particulars(NamedTuple):
    site: str
    size: str
    change: str
    spans: tuple[Span, ...]


NO_PARTICULARS = Particulars("", "", "", ())


def particulars(text: str, around: Span, own: Span, is_there: bool) -> Particulars:
    """The first of each kind that is not part of the finding's `own` name. What is not there has no site or size."""

    def first(pattern: re.Pattern[str]) -> re.Match[str] | None:
        matches = pattern.finditer(text, *around)
        return next((found for found in matches if found.start() < own[0] or found.start() >= own[1]), None)

    change, (site, size) = first(_CHANGE), (first(_SITE), first(_SIZE)) if is_there else (None, None)
    return Particulars(
        " ".join(site[0].lower().split()) if site else "",
        " ".join(size[0].split()) if size else "",
        (change.lastgroup or "") if change else "",
        tuple(found.span() for found in (site, size, change) if found),
    )

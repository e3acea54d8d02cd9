"""Which of a study's versions is its report. One rule, whatever import brought them."""

import datetime
import re
from collections.abc import Sequence

from studies.datasets.pseudonyms import alias_digest
from studies.reports.models import ReportVersion
from studies.reports.sections import split_sections

Status, Source = ReportVersion.Status, ReportVersion.Source
EARLIEST, LATEST = (moment.replace(tzinfo=datetime.UTC) for moment in (datetime.datetime.min, datetime.datetime.max))
STANDING = {Status.PRELIMINARY: 0, Status.UNSTATED: 1, Status.FINAL: 2, Status.CORRECTED: 2}
AUTHORITY = {Source.TABLE: 2, Source.SR: 1}
"""Where no status is stated: a table that someone attached is meant to replace what came with the images."""

_HEAD_LINE = r"(?:patient|pt|name|mrn|dob|sex|acc|exam|study|date)[\w .#]{0,20}:[^\n]{0,200}\n\s*+"
_ADDENDUM = re.compile(
    rf"(?:findings: )?(?:{_HEAD_LINE}){{0,12}}\W{{0,20}}(?:(?:final|report) )?(?:addendum|nachtrag)\b[ \t*=#-]*:?\s*",
    re.IGNORECASE,
)
_OWN_SECTION = re.compile(r"(?:findings|impression)\b", re.IGNORECASE)
_PRELIMINARY = re.compile(
    r"^\W{0,20}(?:status: *)?(?:preliminary|provisional|unverified|wet read)\b"
    r"(?: report| result| read)?[^\w\n]*(?::|$|(?<=[-–,.(] )final)",
    re.IGNORECASE | re.MULTILINE,
)
_FINAL = re.compile(r"\bfinal report\b(?! (?:to|will|is|follows|pending)\b)", re.IGNORECASE)


def new_version(
    text: str, source: str, status: str = "", written: datetime.datetime | None = None, is_addendum: bool = False
) -> ReportVersion:
    """Unsaved. What its source does not state is taken from the text's own heading."""
    if not status:
        says_so = _PRELIMINARY.search(text, 0, 400) and not _FINAL.search(text)
        status = Status.PRELIMINARY if says_so else Status.UNSTATED
    if source != Source.COLLECTION and (is_addendum or _ADDENDUM.match(text)):
        is_addendum = not _includes_report(text)
    return ReportVersion(
        text=text, digest=alias_digest(text), source=source, status=status, written=written, is_addendum=is_addendum
    )


def _includes_report(text: str) -> bool:
    """Some systems send the whole report again, with its addendum above or below."""
    if heading := _ADDENDUM.match(text):
        if _OWN_SECTION.match(text, heading.end()):
            return False
        text = f"ADDENDUM: {text[heading.end() :]}"[: len(text)]
    sections = split_sections(text)
    return bool(sections.findings or (sections.body and "addendum" in text.lower()))


def is_repeat(version: ReportVersion, earlier: ReportVersion) -> bool:
    """Importing a source again must not put its old text back over a correction."""
    same_text = version.text == earlier.text or version.digest == earlier.digest
    return same_text and _precedence(version) == _precedence(earlier)


def are_rivals(versions: Sequence[ReportVersion]) -> bool:
    """Whether nothing but their order would decide between two texts."""
    reports = [each for each in versions if not each.is_addendum]
    best = max(map(_precedence, reports), default=None)
    return len({each.text for each in reports if _precedence(each) == best}) > 1


def current_versions(versions: Sequence[ReportVersion]) -> list[ReportVersion]:
    """The report and then its addenda, of versions in the order of their arrival. An addendum alone is no report."""
    report = max((each for each in reversed(versions) if not each.is_addendum), key=_precedence, default=None)
    if report is None:
        return []
    addenda = [each for each in versions if each.is_addendum and not _is_overtaken(each, report, versions)]
    distinct = {_words(each): each for each in sorted(addenda, key=lambda each: (each.written or LATEST, each.digest))}
    return [report, *(each for words, each in distinct.items() if words not in " ".join(report.text.split()))]


def current_text(versions: Sequence[ReportVersion]) -> str:
    parts = current_versions(versions)
    return "\n\nADDENDUM: ".join(_without_heading(part) if part.is_addendum else part.text for part in parts)


def _precedence(version: ReportVersion) -> tuple[int, int, datetime.datetime, bool]:
    is_corrected = version.status == Status.CORRECTED
    authority = 0 if STANDING[Status(version.status)] > 1 else AUTHORITY.get(Source(version.source), 0)
    written = version.written or (LATEST if is_corrected else EARLIEST)
    return STANDING[Status(version.status)], authority, written, is_corrected


def _is_overtaken(addendum: ReportVersion, report: ReportVersion, versions: Sequence[ReportVersion]) -> bool:
    """It was about a version that the report has since replaced, or it is a draft of a later addendum."""
    if addendum.written and report.written and addendum.written < report.written:
        return any(not each.is_addendum and each.written and each.written <= addendum.written for each in versions)
    signed = (each for each in versions if each.is_addendum and each.status != Status.PRELIMINARY)
    since = addendum.written or EARLIEST
    return addendum.status == Status.PRELIMINARY and any((each.written or LATEST) >= since for each in signed)


def _without_heading(addendum: ReportVersion) -> str:
    heading = _ADDENDUM.match(addendum.text)
    return addendum.text[heading.end() :] if heading else addendum.text


def _words(addendum: ReportVersion) -> str:
    return " ".join(_without_heading(addendum).split())


def author_digest(name: str) -> str:
    """Of an author's id in the RIS, which is matched with the usernames here."""
    return alias_digest(name.casefold()) if name else ""

"""The text of a DICOM SR. Its names, dates and UIDs are content items of other types, and are not read."""

import re
from collections.abc import Iterator

from pydicom.dataset import Dataset

from errors import UserError
from studies.importing.dicom.headers import items_of, meaning_of, text_of
from studies.importing.report_text import checked_report
from studies.importing.values import date_in, moment, time_in
from studies.reports.markup import plain_text
from studies.reports.models import ReportVersion
from studies.reports.versions import new_version

HEADINGS = {
    **dict.fromkeys(("finding", "findings"), "FINDINGS"),
    **dict.fromkeys(("impression", "impressions", "conclusion", "conclusions", "summary"), "IMPRESSION"),
    **dict.fromkeys(("history", "indications for procedure", "clinical information", "request"), "INDICATION"),
    **dict.fromkeys(("prior procedure descriptions", "comparison study"), "COMPARISON"),
    **dict.fromkeys(("current procedure descriptions", "procedure description"), "TECHNIQUE"),
    **dict.fromkeys(("addendum", "addenda"), "ADDENDUM"),
    **dict.fromkeys(("report", "report text", "text", "text value", "diagnostic imaging report", ""), ""),
}
OBSERVATION, MODIFIER = "HAS OBS CONTEXT", "HAS CONCEPT MOD"
ABOUT_THE_REPORT = (OBSERVATION, "HAS ACQ CONTEXT", MODIFIER)
MEASUREMENT_TITLES = {"126000", "112000"}
"""DICOM's codes for an Imaging Measurement Report and a Chest CAD Report."""


def report_text(document: Dataset) -> str:
    lines, last_heading = [], ""
    for heading, text in _statements(document, ""):
        # A whole report in one item brings its own headings.
        is_new = heading not in ("", last_heading) and not text.upper().startswith(f"{heading}:")
        # An item without a heading is the report itself, and must not run on from the indication.
        gap = "\n" if last_heading and not heading else ""
        lines.append(f"\n{heading}: {text}" if is_new else gap + text)
        last_heading = heading
    if not (text := checked_report("\n".join(lines))):
        raise UserError("The structured report holds no text.")
    return text


def version_of(document: Dataset) -> ReportVersion:
    if _is_a_machines(document):
        raise UserError("The results of a CAD product or a measuring tool, not a radiologist's report.")
    stated, verified = (text_of(document, f"{name}Flag").upper() for name in ("Preliminary", "Verification"))
    if stated == "PRELIMINARY" or text_of(document, "CompletionFlag").upper() == "PARTIAL":
        status = ReportVersion.Status.PRELIMINARY
    elif stated == "FINAL" or verified == "VERIFIED":
        status = ReportVersion.Status.FINAL
    else:
        status = ReportVersion.Status.PRELIMINARY if verified == "UNVERIFIED" else ReportVersion.Status.UNSTATED
    signed = [text_of(one, "VerificationDateTime") for one in items_of(document, "VerifyingObserverSequence")]
    written = max(f"{text_of(document, 'ContentDate')}{text_of(document, 'ContentTime')}", *signed, "")
    is_addendum = "addendum" in meaning_of(document, "ConceptNameCodeSequence").lower()
    text = report_text(document)
    if is_addendum and text.startswith("FINDINGS: ") and "addendum" not in text.lower():
        text = text.removeprefix("FINDINGS: ")
    when = moment(date_in(written[:8]), time_in(written[8:14].ljust(4, "0")))
    return new_version(text, ReportVersion.Source.SR, status, when, is_addendum)


def _is_a_machines(document: Dataset) -> bool:
    """A measurement report (TID 1500), a CAD report, or one whose only observer is a device."""
    titles = {text_of(code, "CodeValue") for code in items_of(document, "ConceptNameCodeSequence")}
    templates = {text_of(one, "TemplateIdentifier") for one in items_of(document, "ContentTemplateSequence")}
    title = meaning_of(document, "ConceptNameCodeSequence")
    if titles & MEASUREMENT_TITLES or "1500" in templates or re.search(r"(?i:measurement report)|\bCAD\b", title):
        return True
    context = [
        item for item in items_of(document, "ContentSequence") if text_of(item, "RelationshipType") == OBSERVATION
    ]
    said = " ".join(
        meaning_of(item, code) for item in context for code in ("ConceptNameCodeSequence", "ConceptCodeSequence")
    )
    authors = {text_of(one, "ObserverType") for one in items_of(document, "AuthorObserverSequence")}
    has_person = "PSN" in authors or "person" in said.lower() or items_of(document, "VerifyingObserverSequence")
    return ("DEV" in authors or "device" in said.lower()) and not has_person


def _statements(container: Dataset, heading: str, caption: str = "") -> Iterator[tuple[str, str]]:
    """An item's name may be all that says what its value is about, as in "Pneumothorax: None"."""
    for item in container.get("ContentSequence") or []:
        if text_of(item, "RelationshipType") in ABOUT_THE_REPORT:
            continue
        name, value_type = meaning_of(item, "ConceptNameCodeSequence"), text_of(item, "ValueType")
        own = HEADINGS.get(name.lower(), "" if heading else name.upper())
        # Inside a section, the section's heading holds: a "Finding" under "History" is no finding of this study.
        own = (own or heading) if value_type == "CONTAINER" else (heading or own)
        is_subject = heading and name.lower() not in HEADINGS
        names = ", ".join(filter(None, (caption, name if is_subject else "")))
        if value := _value(item, value_type):
            yield own, f"{names}: {value}" if names else value
        yield from _statements(item, own, names if value_type == "CONTAINER" and own == heading else "")


def _value(item: Dataset, value_type: str) -> str:
    if value_type == "TEXT":
        return plain_text(text_of(item, "TextValue"))
    if value_type == "NUM":
        measured = items_of(item, "MeasuredValueSequence")[:1]
        units = [
            text_of(unit, "CodeValue") for one in measured for unit in items_of(one, "MeasurementUnitsCodeSequence")
        ]
        return " ".join([*(text_of(one, "NumericValue") for one in measured), *filter(str.isalpha, units)])
    if value_type != "CODE":
        return ""
    # A modifier may give the side, or deny the finding.
    modifiers = [one for one in items_of(item, "ContentSequence") if text_of(one, "RelationshipType") == MODIFIER]
    code, *others = (meaning_of(one, "ConceptCodeSequence") for one in (item, *modifiers))
    return f"{code}: {', '.join(others)}." if any(others) else f"{code}."

"""A report's sections."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from errors import UserError
from studies.reports.headings import READ_OUT, Heading, HeadingKind, find_headings
from studies.reports.sentences import Span, sentence_spans, trimmed

MAX_REPORT_CHARACTERS = 100_000
LABELLED_SECTIONS = ("report", "findings", "impression")

_PARAGRAPH_END = re.compile(r"\n[ \t\r]*\n")
_BEFORE_ORGAN = re.compile(
    r"\n(?=[ \t*-]{0,40}(?:chest|lungs?|pleura|heart|cardiac|mediastinum|bones|lines|tubes|discussion)"
    r"(?:(?:/| and |, )\w{1,20}){0,2}\*{0,2}:)",
    re.I,
)
_REPORT_PROPER = re.compile(r"(?:final|original) report", re.I)
_LINE_END = re.compile(r"[ \t\r]*\n")


@dataclass(frozen=True)
class Sections:
    """A missing section is empty. Under a merged heading, findings and impression are the same text."""

    findings: str
    impression: str
    indication: str
    body: str
    """The findings, or the unheaded text of a report that has no such heading."""
    spans: dict[str, list[Span]]
    """What a labeler reads for each of `LABELLED_SECTIONS`. It is never the indication."""
    addenda: list[Span]
    """The addenda's parts, in order. They are among the spans of the whole report."""

    @property
    def clinical_notes(self) -> str:
        """What a blinded reader may see of the indication. Without their heading, findings may hide in its tail."""
        if self.findings:
            return self.indication
        if not self.spans["report"]:
            return ""
        return self.indication[: _first_line_end(self.indication, 0, len(self.indication))]


def split_sections(text: str) -> Sections:
    refuse_long_report(text)
    parts = list(parts_of(text))

    def under(*kinds: HeadingKind) -> list[Span]:
        return [span for kind, span in parts if kind in kinds]

    def joined(spans: list[Span]) -> str:
        return "\n".join(text[start:end] for start, end in spans)

    findings, impression = (
        under(HeadingKind.FINDINGS, HeadingKind.MERGED),
        under(HeadingKind.IMPRESSION, HeadingKind.MERGED),
    )
    body, indication = findings or under(HeadingKind.BODY), under(HeadingKind.INDICATION)
    if indication and not findings and all(span < indication[-1] for span in body):
        # Unheaded text above the indication may be a mere title, with the body still to come.
        start, end = indication[-1]
        is_all = not impression and not any(text.endswith(".", *span) for span in body)
        if cut := _start_of_body(text, start, end) or (is_all and _first_line_end(text, start, end)):
            indication[-1:], body = trimmed(text, start, cut), body + trimmed(text, cut, end)
    report = sorted({*body, *impression, *under(HeadingKind.ADDENDUM)})
    spans = {"report": report, "findings": body, "impression": impression}
    return Sections(
        joined(findings), joined(impression), joined(indication), joined(body), spans, under(HeadingKind.ADDENDUM)
    )


def _start_of_body(text: str, start: int, end: int) -> int | None:
    """An empty line ends the indication, and so does a line such as "Lungs: clear"."""
    gaps = (pattern.search(text, start, end) for pattern in (_PARAGRAPH_END, _BEFORE_ORGAN))
    return min((gap.end() for gap in gaps if gap), default=None)


def _first_line_end(text: str, start: int, end: int) -> int | None:
    """Where a sentence first ends with its line. A line that was only wrapped goes on."""
    stops = (start + stop for _, stop in sentence_spans(text[start:end]))
    return next((stop for stop in stops if _LINE_END.match(text, stop, end)), None)


def parts_of(text: str) -> Iterator[tuple[HeadingKind, Span]]:
    """The text between the headings, each part with the kind of section that it belongs to."""
    headings = [Heading(HeadingKind.BODY, 0, 0), *_with_whole_addenda(text, find_headings(text))]
    ends = [heading.start for heading in headings[1:]] + [len(text)]
    kind = interrupted = HeadingKind.BODY
    for heading, end in zip(headings, ends, strict=True):
        kind, start = kind if heading.kind == HeadingKind.ASIDE else heading.kind, heading.end
        if kind == HeadingKind.PREAMBLE:
            # "COMPARISON: None." is one sentence long, and then the report goes on.
            kind, start = interrupted, start + next((stop for _, stop in sentence_spans(text[start:end])), 0)
        elif kind == HeadingKind.BODY:
            kind = interrupted  # "PORTABLE CHEST:" may stand under the findings' heading.
        else:
            interrupted = kind if kind in READ_OUT else HeadingKind.BODY
        for span in trimmed(text, start, end):
            yield kind, span


def _with_whole_addenda(text: str, headings: list[Heading]) -> Iterator[Heading]:
    """An addendum may have findings and an impression of its own. In MIMIC-CXR it stands above its report."""
    reports = [each.start for each in headings if _REPORT_PROPER.search(text, each.start, each.end)]
    seen: set[HeadingKind] = set()
    for heading in headings:
        is_above_report = bool(reports) and heading.start < reports[-1]
        if heading.kind in READ_OUT and HeadingKind.ADDENDUM in seen and (is_above_report or seen & {*READ_OUT}):
            heading = heading._replace(kind=HeadingKind.ADDENDUM)
        seen = set() if reports and heading.start == reports[-1] else seen | {heading.kind}
        if heading.kind in READ_OUT and not seen & {*READ_OUT} - {heading.kind}:
            seen.discard(HeadingKind.ADDENDUM)
        yield heading


def section_text(text: str, section: str) -> str:
    """The words that a labeler reads."""
    return "\n\n".join(text[start:end] for start, end in split_sections(text).spans[section])


def refuse_long_report(text: str) -> None:
    if len(text) > MAX_REPORT_CHARACTERS:
        raise UserError(
            f"The report has {len(text):,} characters, and the limit is {MAX_REPORT_CHARACTERS:,}. "
            "Check that it holds one report only."
        )

"""Labelling reports that come as lines of JSON."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from jobs.batching import batches
from jobs.errors import UserError
from studies.findings import BUILT_IN, Vocabulary
from studies.labelers.interface import Labeler, ReportLabels
from studies.reports.cleaning import cleaned_report
from studies.reports.markup import plain_text
from studies.reports.sections import MAX_REPORT_CHARACTERS, refuse_long_report, split_sections

MAX_LINE_BYTES = 13 * MAX_REPORT_CHARACTERS
"""JSON spends up to 12 bytes on a character."""


def label_lines(
    stream: BinaryIO, labeler: Labeler, section: str, vocabulary: Vocabulary = BUILT_IN
) -> Iterator[dict[str, Any]]:
    for batch in batches(_texts(stream), labeler.batch_size):
        for text, found in zip(batch, labeler.label(batch, section), strict=True):
            yield _answer(text, found, vocabulary) if found else {"error": "The labeler gave no usable answer."}


def _texts(stream: BinaryIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
        if len(line) == MAX_LINE_BYTES:
            raise UserError(f"Line {number} is too long: a report may have {MAX_REPORT_CHARACTERS:,} characters.")
        if not line.strip():
            continue
        try:
            text = json.loads(line)["text"]
        except (ValueError, LookupError, TypeError, RecursionError):
            text = None
        if not isinstance(text, str):
            raise UserError(f'Line {number} is not UTF-8 JSON of the form {{"text": "..."}}. Give one report a line.')
        try:
            refuse_long_report(text)
        except UserError as error:
            raise UserError(f"Line {number}: {error}") from error
        yield plain_text(text)


def _answer(text: str, found: ReportLabels, vocabulary: Vocabulary) -> dict[str, Any]:
    sections = split_sections(text)
    named = {"findings": sections.findings, "impression": sections.impression}
    answer = {
        "findings": found.labels,
        "subtypes": [
            each.slug for each in found.subtypes if each.grade and (each.side or not vocabulary[each.finding].sides)
        ],
        "sections": {name: words for name, words in named.items() if words},
        "urgent": bool(vocabulary.urgent(found.labels, found.subtypes)),
        "cleaned": cleaned_report(text, vocabulary),
    }
    return answer | {"unread": found.unread} if found.unread else answer

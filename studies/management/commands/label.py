import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from django.db import connection

from errors import UserError
from storage.batching import batches
from studies.findings import BUILT_IN, Vocabulary
from studies.findings.store import site_vocabulary, vocabulary_from
from studies.labelers import LABELERS, labeler_named
from studies.labelers.interface import Labeler, ReportLabels
from studies.labels.requests import LabellingRequest
from studies.reports.cleaning import cleaned_report
from studies.reports.markup import plain_text
from studies.reports.sections import LABELLED_SECTIONS, MAX_REPORT_CHARACTERS, refuse_long_report, split_sections
from usecases.commands import RequestCommand

MAX_LINE_BYTES = 13 * MAX_REPORT_CHARACTERS
"""JSON spends up to 12 bytes on a character."""


class Command(RequestCommand):
    help = "Label a dataset's reports, or the reports on standard input."
    request_type = LabellingRequest

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--dataset")
        source.add_argument("--stdin", action="store_true", help='Read lines of {"text": ...}, and answer each.')
        parser.add_argument("--labeler", choices=LABELERS, default="rules")
        parser.add_argument("--section", choices=LABELLED_SECTIONS, default="report")

    def request(self, options: dict[str, Any], **values: Any) -> Any:
        if not options["dataset"]:
            raise UserError("Say what to label: --dataset NAME or --stdin.")
        return super().request(options)

    def handle(self, *args: Any, **options: Any) -> None:
        # Where no site was ever set up, a pipe gets the built-in findings and leaves no database behind.
        is_new = connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists()
        self.needs_database = not (options["stdin"] and is_new)
        with nullcontext() if self.needs_database else vocabulary_from(lambda: BUILT_IN):
            super().handle(*args, **options)

    def run(self, **options: Any) -> Any:
        if not options["stdin"]:
            return super().run(**options)
        vocabulary = site_vocabulary()
        labeler = labeler_named(options["labeler"], vocabulary)
        for answer in label_lines(sys.stdin.buffer, labeler, options["section"], vocabulary):
            self.stdout.write(json.dumps(answer))
            self.stdout.flush()
        return None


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

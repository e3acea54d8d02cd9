"""The text that a model reads and writes for a report."""

import re
from dataclasses import dataclass

from studies.findings import BUILT_IN, Vocabulary
from studies.reports.cleaning import cleaned_sections
from studies.reports.markup import plain_text

_TRACE = re.compile(r"\s*<think>(.*?)(?:</think>|$)", re.DOTALL)
_FINDINGS = re.compile(r"^\s*findings?\s*:", re.IGNORECASE)
_IMPRESSION = re.compile(r"\bimpressions?\s*:", re.IGNORECASE)


@dataclass(frozen=True)
class Response:
    findings: str = ""
    impression: str = ""
    trace: str = ""

    @classmethod
    def parse(cls, text: str) -> "Response":
        trace = ""
        if match := _TRACE.match(text):
            trace, text = match[1], text[match.end() :]
        findings, *impression = _IMPRESSION.split(plain_text(re.sub(r"</?answer>", "", text)), maxsplit=1)
        return cls(_FINDINGS.sub("", findings).strip(), "".join(impression).strip(), trace.strip())

    @classmethod
    def of_report(cls, findings: str, impression: str) -> "Response":
        """Under a merged heading both sections hold the same text, which a model should write once."""
        return cls(findings, "" if impression == findings else impression)

    @property
    def report(self) -> str:
        """The sections under their headings, without the trace."""
        sections = (("Findings", self.findings), ("Impression", self.impression))
        return "\n".join(f"{heading}: {body}" for heading, body in sections if body)

    @property
    def text(self) -> str:
        return f"<think>{self.trace}</think><answer>{self.report}</answer>" if self.trace else self.report


def target_text(
    findings: str, impression: str, text: str = "", vocabulary: Vocabulary = BUILT_IN, compares: bool = False
) -> str:
    """A report as a response, without what no single image shows. The whole `text` gives its addenda."""
    return Response(*cleaned_sections(findings, impression, text, vocabulary, compares)).text

"""The report in a chat model's answer."""

import re
from collections.abc import Iterator

from inference.responses import Response
from studies.reports.cleaning.remnants import describes_the_chest
from studies.reports.headings import READ_OUT, HeadingKind
from studies.reports.markup import plain_text
from studies.reports.sections import MAX_REPORT_CHARACTERS, parts_of, split_sections
from studies.reports.sentences import sentence_spans

_THINKING = re.compile(r"(?:<unused94>|<think>).*?(?:<unused95>|</think>|\Z)", re.S)
_OTHER_MARKS = re.compile(r"\A.*(?:<unused95>|</think>)|</?answer>|<end_of_turn>", re.S)
_ITEM_MARK = re.compile(r"^\s*(?:[-•]|\d+\.)\s+")
_STRAY_HEADING = re.compile(
    r"^\W*(?:(?:important|additional|other|medical|general|please|further|overall|clinical|image|chest|x-ray|"
    r"radiology) )*(?:disclaimers?|notes?|considerations?|comments?|information|limitations?|caveats?|warning|"
    r"important|next steps|explanation|analysis|quality|report)(?:\s*:\s*|\s*$)",
    re.I,
)
_ABOUT_ITSELF = re.compile(
    r"\b(?:an AI|AI[ -](?:model|assistant|generated)|language model|I(?: am|'m|’m) (?:not an?|no|unable)\b|"
    r"I (?:cannot|can't|can’t) (?:provide|give|offer|diagnose|make)|(?:informational|educational) purposes|"
    r"medical advice|substitute for|not (?:a|constitute a) (?:\w+ )?diagnosis)|^(?:\w+[,!] )?here(?: is| are|'s|’s)\b",
    re.I,
)
_CHATTER = re.compile(
    r"^(?:okay|ok|sure|certainly|of course|let me|let's|I hope|I will|I'll)\b|\b(?:consult|qualified|healthcare|"
    r"medical professional|your (?:doctor|physician)|preliminary interpretation|based (?:solely|only) on)\b",
    re.I,
)
_AFTER_EXCUSE = re.compile(r"(?:\bbut|\bhowever,|:|^as an AI[\w ]*,) (?=\w)", re.I)


def report_in(answer: str) -> Response:
    """Without thinking, markup, greetings, disclaimers, stray headings and the sections that no image shows.

    Those go sentence by sentence, so that what the answer says of the chest stays wherever it stands.
    """
    text = plain_text(_OTHER_MARKS.sub("", _THINKING.sub("\n", answer[:MAX_REPORT_CHARACTERS])))
    text = "\n".join(_report_lines(text))[:MAX_REPORT_CHARACTERS]
    sections = split_sections(text)
    unheaded = [text[slice(*span)] for kind, span in parts_of(text) if kind == HeadingKind.BODY and sections.findings]
    findings = [*filter(describes_the_chest, unheaded), sections.body]
    return Response.of_report(_without_item_marks("\n".join(findings)), _without_item_marks(sections.impression))


def _report_lines(text: str) -> Iterator[str]:
    is_aside = False
    for line in text.split("\n"):
        if stray := _STRAY_HEADING.match(line):
            is_aside, line = "report" not in stray[0].lower(), line[stray.end() :]
        elif any(kind in READ_OUT for kind, _ in parts_of(f"{line} Text.")):
            is_aside = False
        sentences = [line[start:end] for start, end in sentence_spans(line)]
        kept = [_without_excuse(sentence, is_aside) for sentence in sentences]
        if kept == sentences:
            yield line
        elif any(kept):
            yield " ".join(filter(None, kept))


def _without_excuse(sentence: str, is_aside: bool) -> str:
    if excuse := _ABOUT_ITSELF.search(sentence):
        turn = _AFTER_EXCUSE.search(sentence, excuse.end()) or _AFTER_EXCUSE.match(sentence)
        before, rest = sentence[: excuse.start()].rpartition(", ")[0], sentence[turn.end() :] if turn else ""
        parts = (part for part in (before and f"{before}.", rest) if not _ABOUT_ITSELF.search(part))
        return " ".join(part[0].upper() + part[1:] for part in parts if describes_the_chest(part))
    return "" if (is_aside or _CHATTER.search(sentence)) and not describes_the_chest(sentence) else sentence


def _without_item_marks(section: str) -> str:
    """A list under a line such as "No evidence of:" keeps its marks, which tie it to that line."""
    lines, is_led = [], False
    for line in filter(str.strip, section.split("\n")):
        is_led = is_led and bool(_ITEM_MARK.match(line)) and not line.endswith(":")
        lines.append(line if is_led else _ITEM_MARK.sub("", line))
        is_led = is_led or line.endswith(":")
    return "\n".join(lines)

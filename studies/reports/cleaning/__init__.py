"""Leaving out of a report what no single image shows: comparisons, notes of communication and placeholders.

Words are edited, and a clause goes only when it says nothing else. Each kind of words has its module, which leaves
marks where it took some. remnants.py drops what has nothing left to say, and sentence.py runs them in order.
"""

import re

from studies.findings import BUILT_IN, STATING, Vocabulary
from studies.labelers.rules import read_statements
from studies.reports.cleaning.addenda import addenda_of, with_addenda
from studies.reports.cleaning.remnants import FUNCTION_WORD
from studies.reports.cleaning.sentence import cleaned_sentence, is_cut_back
from studies.reports.sections import split_sections
from studies.reports.sentences import sentence_spans

_ITEM_MARK = re.compile(r"^(?:\(?\d{1,2}[.)]|[-*•])\s+")
_NEXT_ITEM = re.compile(r"(?<=[a-z]{2})(?<!grade)(?<!type)(?<!rib)(?<!and),? ([2-9]\. +(?=[A-Z]))")
"""Where a numbered item has lost its full stop."""
_NEXT_SENTENCE = re.compile(
    rf"\b(?!(?i:{FUNCTION_WORD}))([a-z]{{4,}}|X{{4}}) (?=(?:There|The|Visualized|Clear) [a-zX])"
)
"""Where a sentence has."""
_SAYS_NOTHING = re.compile(r"\W*(?:none|n/?a|(?:as|see) (?:above|below|impression|findings))\W*", re.I)
_ONLY_REPEATS = re.compile(r"(?:the|this|these) (\w+) (?:is|are) present\.", re.I)
_LOST_WORD_IN_DENIAL = re.compile(r"\bno (?:x{3,}|_{2,}) ", re.I)


def cleaned_report(text: str, vocabulary: Vocabulary = BUILT_IN) -> str:
    """A plain text as SFT learns it. It has headings if the text has."""
    sections = split_sections(text)
    findings, impression = cleaned_sections(sections.body, sections.impression, text, vocabulary)
    if not (sections.findings or sections.impression):
        return findings
    return "\n".join(
        f"{name}: {words}" for name, words in (("Findings", findings), ("Impression", impression)) if words
    )


def cleaned_sections(
    findings: str, impression: str, text: str = "", vocabulary: Vocabulary = BUILT_IN, compares: bool = False
) -> tuple[str, str]:
    """Findings and impression, with the addenda of the whole text worked in. A merged section is given once.

    With `compares`, for a model that sees the prior, the comparisons stay.
    """
    impression = "" if impression == findings else impression
    if addenda := addenda_of(text):
        findings, impression = with_addenda(findings, impression, addenda, vocabulary)
    whole = f"{findings}\n\n{impression}"
    return _cleaned_section(findings, whole, vocabulary, compares), _cleaned_section(
        impression, whole, vocabulary, compares
    )


def has_broken_sentence(text: str, vocabulary: Vocabulary = BUILT_IN) -> bool:
    """Whether de-identification broke a sentence past mending, so that its cleaned form may read badly."""
    return any(is_cut_back(text[start:end], vocabulary) for start, end in sentence_spans(text))


def _cleaned_section(section: str, report: str, vocabulary: Vocabulary, compares: bool) -> str:
    if _SAYS_NOTHING.fullmatch(section):
        return ""
    if section.startswith("1."):
        section = _NEXT_ITEM.sub(r"\n\1", section)
    section = _NEXT_SENTENCE.sub(r"\1. ", section)
    text, seen, is_led = "", set(), False
    for start, end in sentence_spans(section):
        sentence = _ITEM_MARK.sub("", section[start:end])
        # The items under "No evidence of:" mean nothing without it, and so they stay a list.
        is_item = is_led and len(sentence) < end - start
        words = (
            "" if _may_deny_a_change(sentence, report, vocabulary) else cleaned_sentence(sentence, vocabulary, compares)
        )
        repeats = _ONLY_REPEATS.fullmatch(words)
        if is_item and words:
            text += f"\n- {words if sentence.endswith('.') else words.removesuffix('.')}"
        elif text.endswith((":", "?")) and not words:
            text = text[: text.rfind("\n") + 1].rstrip() if text.endswith(":") and not is_item else text
        elif text.endswith((":", "?")):
            text += f"\n{words}" if words.endswith(":") else f" {words}"
        elif words and words not in seen and not (repeats and repeats[1].lower() in text.lower()):
            text += f"\n{words}" if is_led or words.endswith(":") else f" {words}"
        seen.add(words)
        is_led = is_item or words.endswith(":")
    return text.strip()


def _may_deny_a_change(sentence: str, report: str, vocabulary: Vocabulary) -> bool:
    """In a report that states a nodule, "No XXXX nodules" was "no new nodules" or "no other nodules"."""
    if not _LOST_WORD_IN_DENIAL.search(sentence):
        return False
    stated = {each.finding for each in read_statements(report, vocabulary=vocabulary) if each.certainty in STATING}
    own = read_statements(sentence, vocabulary=vocabulary)
    return bool(own) and all(each.certainty not in STATING and each.finding in stated - {"other"} for each in own)

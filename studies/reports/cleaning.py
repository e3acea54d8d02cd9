"""Leaving out of a report what no single image shows: placeholders, comparisons and notes of communication."""

import re

from studies.findings import Label
from studies.labelers.rules import read_report
from studies.reports.sections import section_text
from studies.reports.sentences import sentence_spans
from studies.reports.wording import sentence_for

_PLACEHOLDER = r"\bx{3,}\b|_{2,}|\[\*\*"
_COMPARISON = (
    r"\b(?:stable|unchanged|changed?\b(?= (?:in|from|since))|prior(?! granulom)|previous(?:ly)?|interval|again|since|"
    r"compar(?:ed|ison)|re-?demonstrat\w+|persist\w*|new(?:ly)?|improv\w+|worsen\w+|resol(?:ved|ution|ving)|no longer|"
    r"remains?|earlier)\b"
)
_COMMUNICATION = r"\b(?:discussed|communicated|notified|telephoned?|phoned?|paged|conveyed|dictated|signed|dr\.)(?!\w)"
_UNSEEN = re.compile("|".join((_PLACEHOLDER, _COMPARISON, _COMMUNICATION)), re.IGNORECASE)
COMPARING_WORDS = re.compile(_COMPARISON, re.IGNORECASE)
_ITEM_MARK = re.compile(r"^(?:\(?\d{1,2}[.)]|[-*•])\s+")


def seen_sentences(section: str) -> list[str]:
    """The section's sentences. One that must go gives way to plain statements of its findings, so that none is lost."""
    sentences = []
    for start, end in sentence_spans(section):
        sentence = _ITEM_MARK.sub("", " ".join(section[start:end].split()))
        if _UNSEEN.search(sentence):
            read = read_report(sentence)
            sentences += [sentence_for(each, read.labels[each.finding] == Label.UNCERTAIN) for each in read.subtypes]
        elif any(map(str.isalpha, sentence)):
            sentences.append(sentence if sentence[-1] in ".?!" else f"{sentence}.")
    return list(dict.fromkeys(sentences))


def cleaned_report(text: str) -> str:
    """The text as default SFT would learn it."""
    return " ".join(seen_sentences(section_text(text, "report")))

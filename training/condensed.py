"""Short reports for a small model, which cannot learn what is on the image from text that is mostly boilerplate."""

import re
from collections.abc import Iterator, Mapping, Sequence

from inference.responses import Response
from studies.findings import BUILT_IN, Label, Subtype, Vocabulary
from studies.labelers.rules import read_report
from studies.reports.cleaning import seen_sentences
from studies.reports.wording import denial_of, phrase_for, sentence_for

OTHER_WORDS = 12


def condense(
    report: Response,
    labels: Mapping[str, str],
    subtypes: Sequence[Subtype],
    findings: Sequence[str],
    vocabulary: Vocabulary = BUILT_IN,
) -> tuple[str, str]:
    """The condensed report, and its opening.

    It states the target findings that the report states, then denies those that it denies, then goes on with a few of
    the report's other sentences. What the report leaves unmentioned stays unmentioned.
    """
    stated = [subtype for finding in findings for subtype in subtypes if subtype.finding == finding]
    statements = [sentence_for(subtype, labels[subtype.finding] == Label.UNCERTAIN, vocabulary) for subtype in stated]
    denials = [denial_of(finding, vocabulary) for finding in findings if labels.get(finding) == Label.ABSENT]
    sentences = [*statements, *denials, *_other_sentences(report.findings, findings, vocabulary)]
    impression = [
        phrase_for(subtype, False, vocabulary) for subtype in stated if labels[subtype.finding] == Label.PRESENT
    ]
    if not stated:
        impression = list(_other_sentences(report.impression, findings, vocabulary))[:1]
    text = Response(" ".join(sentences), " ".join(impression)).text
    # The opening takes in the word after the statements: if only going on weighed more, no draft would stop.
    opening = re.match(rf"\w+:\s*{re.escape(' '.join(statements))}\s*\w*", text)
    return text, opening[0] if opening else ""


def _other_sentences(section: str, findings: Sequence[str], vocabulary: Vocabulary) -> Iterator[str]:
    words_left = OTHER_WORDS
    for sentence in seen_sentences(section):
        # A small model that starts a later sentence like a statement goes on to state a finding that it just denied.
        if sentence.startswith("There ") or len(sentence.split()) > words_left:
            continue
        if not read_report(sentence, vocabulary=vocabulary).labels.keys() & set(findings):
            words_left -= len(sentence.split())
            yield sentence

"""Short reports for a small model, which cannot learn what is on the image from text that is mostly boilerplate."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from inference.responses import Response
from studies.findings import BUILT_IN, NO_FINDING, STATING, Label, Subtype, Vocabulary
from studies.labelers.interface import OTHER, merge_subtypes
from studies.labelers.rules import read_report, read_statements
from studies.reports.cleaning.remnants import MEASUREMENT
from studies.reports.removal import Removal
from studies.reports.sentences import sentence_spans
from studies.reports.wording import denial_of, phrase_for, sentence_for

NORMAL_WORDS = 12

_MEASUREMENT = re.compile(MEASUREMENT, re.I)
_THERE_IS = re.compile(r"^there (?:is|are) (?:an? )?(\w)", re.I)


def condense(
    report: Response,
    labels: Mapping[str, str],
    subtypes: Sequence[Subtype],
    findings: Sequence[str],
    vocabulary: Vocabulary = BUILT_IN,
) -> tuple[str, str]:
    """A cleaned report, condensed, and its opening.

    It states the target findings that the report states, then denies those that it denies, then goes on with all else
    that is abnormal, in the report's own words, and a little of what is normal. What is unmentioned stays unmentioned.
    """
    stated = [subtype for finding in findings for subtype in subtypes if subtype.finding == finding]
    statements = [sentence_for(subtype, labels[subtype.finding] == Label.UNCERTAIN, vocabulary) for subtype in stated]
    denials = [denial_of(finding, vocabulary) for finding in findings if labels.get(finding) == Label.ABSENT]
    rest = _Rest(stated, findings, vocabulary)
    sentences = [*statements, *denials, *rest.of(report.findings, normal_sentences=NORMAL_WORDS)]
    impression = [
        phrase_for(subtype, False, vocabulary) for subtype in stated if labels[subtype.finding] == Label.PRESENT
    ]
    impression += rest.of(report.impression, normal_sentences=0 if stated else 1)
    text = Response(" ".join(sentences), " ".join(impression)).text
    # The opening takes in the word after the statements: if only going on weighed more, no draft would stop.
    opening = re.match(rf"\w+:\s*{re.escape(' '.join(statements))}\s*\w*", text)
    return text, opening[0] if opening else ""


class _Rest:
    """The sentences that say what the fixed words do not."""

    def __init__(self, stated: Sequence[Subtype], findings: Collection[str], vocabulary: Vocabulary) -> None:
        self.findings, self.vocabulary = findings, vocabulary
        self.stated = list(stated)
        self.said: set[object] = set()

    def of(self, section: str, normal_sentences: int) -> Iterator[str]:
        words_left = NORMAL_WORDS
        for sentence in _sentences(section):
            # A small model that starts a later sentence like a statement goes on to state what it just denied.
            short = _THERE_IS.sub(lambda start: start[1].upper(), sentence)
            if self._adds(sentence):
                yield short
            elif normal_sentences and len(short.split()) <= words_left and self._is_normal_elsewhere(sentence):
                normal_sentences, words_left = normal_sentences - 1, words_left - len(short.split())
                yield short

    def _adds(self, sentence: str) -> bool:
        stating = [each for each in read_statements(sentence, vocabulary=self.vocabulary) if each.certainty in STATING]
        targets = [each.subtype for each in stating if each.finding in self.findings]
        is_finer = merge_subtypes([*self.stated, *targets], self.vocabulary) != merge_subtypes(
            self.stated, self.vocabulary
        )
        facts: set[object] = {*_MEASUREMENT.findall(sentence)}
        facts |= {
            (each.certainty, each.subtype, each.finding == OTHER and sentence[slice(*each.name)].lower())
            for each in stating
            if each.finding not in self.findings
        }
        others = Removal(lambda each: each.finding in self.findings, self.vocabulary).of_passage(sentence).text()
        if others and not facts and NO_FINDING not in read_report(others, vocabulary=self.vocabulary).labels:
            facts.add(others.lower())  # The labeler does not know what this says, so it may be a finding.
        is_new = is_finer or not facts <= self.said
        self.said |= facts
        self.stated += targets
        return is_new

    def _is_normal_elsewhere(self, sentence: str) -> bool:
        labels = read_report(sentence, vocabulary=self.vocabulary).labels
        return NO_FINDING in labels and not labels.keys() & set(self.findings)


def _sentences(section: str) -> list[str]:
    """A list stays with the line that leads into it, and an answer with its question."""
    spans: list[tuple[int, int]] = []
    for start, end in sentence_spans(section):
        goes_on = bool(spans) and (section[spans[-1][1] - 1] in ":?" or section[start] == "-")
        spans.append((spans.pop()[0] if goes_on else start, end))
    return [section[start:end] + "\n" * ("\n-" in section[start:end]) for start, end in spans]

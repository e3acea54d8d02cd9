"""The rule labeler. It needs no download, and keeps the words behind each label.

A text becomes passages (passages.py) of terms (lexicon.py), and a passage becomes clauses (clauses.py). Passes over
those settle what is denied or hedged (certainty.py), what is said of the heart's size (sizes.py), whose each grade and
side is (details.py), and whether the rest is normal (normality.py). statements.py puts their answers together.
"""

from collections.abc import Sequence

from studies.findings import BUILT_IN, NO_FINDING, Label, Vocabulary
from studies.labelers.interface import OTHER, PRECEDENCE, ReportLabels, Statement, merge_subtypes
from studies.labelers.rules.addenda import amended, tells_of_call
from studies.labelers.rules.language import why_unread
from studies.labelers.rules.lexicon import REACH, current_lexicon
from studies.labelers.rules.normality import Gist
from studies.labelers.rules.passages import passages
from studies.labelers.rules.statements import PassageReading, read_passage
from studies.reports.sections import split_sections
from studies.reports.sentences import Span

RULES_VERSION = 5
"""Raised whenever a change to the code changes labels. The phrases and the vocabulary add a digest of their own."""


class RuleLabeler:
    name = "rules"
    batch_size = 1  # So that a pipe gets each answer at once.

    def __init__(self, vocabulary: Vocabulary = BUILT_IN) -> None:
        self.version = f"{RULES_VERSION}+{current_lexicon(vocabulary).digest}"
        self.findings, self._vocabulary = vocabulary.slugs, vocabulary

    def label(self, texts: Sequence[str], section: str = "report") -> list[ReportLabels | None]:
        return [read_report(text, section, self._vocabulary) for text in texts]


def read_report(text: str, section: str = "report", vocabulary: Vocabulary = BUILT_IN) -> ReportLabels:
    """The labels of a plain text, and the statements behind them that no addendum has taken back."""
    sections, lexicon = split_sections(text), current_lexicon(vocabulary)
    parts = {span: _read(text, span, vocabulary) for span in sections.spans[section]}
    terms = [term for readings in parts.values() for reading in readings for term in reading.terms]
    if reason := why_unread(terms, lexicon):
        return ReportLabels({}, unread=reason)
    # Each addendum goes over all that stands before it, so only the last few are read as corrections.
    addenda = {start: parts.pop((start, end)) for start, end in sections.addenda[-REACH:] if (start, end) in parts}
    statements = [each for readings in parts.values() for reading in readings for each in reading.statements]
    gists = {reading.gist for readings in parts.values() for reading in readings}
    for start, addendum in addenda.items():
        heading = text[max(0, start - 30) : start].rstrip().rpartition("\n")[2]  # It may say "Correction".
        statements = amended(text, statements, lexicon.terms(heading, 0, len(heading)), addendum)
        gists |= {reading.gist for reading in addendum if not tells_of_call(reading)}
    return _labels(statements, Gist.NORMAL in gists and Gist.UNCLEAR not in gists, vocabulary)


def _labels(statements: list[Statement], is_understood: bool, vocabulary: Vocabulary) -> ReportLabels:
    ranked = sorted(statements, key=lambda statement: PRECEDENCE.index(statement.certainty))
    labels = {statement.finding: statement.certainty for statement in reversed(ranked)}
    stated = [statement for statement in ranked if statement.certainty != Label.ABSENT]
    if is_understood and all(each.finding == "support_devices" for each in stated):
        labels[NO_FINDING] = Label.PRESENT
    return ReportLabels(
        {finding: labels[finding] for finding in vocabulary.slugs if finding in labels},
        merge_subtypes((each.subtype for each in stated if each.finding != OTHER), vocabulary),
        [statement for statement in statements if statement.finding != OTHER],
    )


def read_statements(
    text: str, spans: Sequence[Span] | None = None, vocabulary: Vocabulary = BUILT_IN
) -> list[Statement]:
    """All that these parts of the text state or deny, `OTHER` included. Without spans all of it is read as findings."""
    readings = (_read(text, span, vocabulary) for span in ([(0, len(text))] if spans is None else spans))
    return [statement for part in readings for reading in part for statement in reading.statements]


def _read(text: str, span: Span, vocabulary: Vocabulary) -> list[PassageReading]:
    return [read_passage(text, each, vocabulary) for each in passages(text, span, current_lexicon(vocabulary))]

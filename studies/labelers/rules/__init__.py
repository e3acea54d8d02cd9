"""The rule labeler. It needs no download, and keeps the words behind each label.

A sentence becomes terms (lexicon.py) and clauses (clauses.py). Three passes then settle what is denied or hedged
(certainty.py), what is said of the heart's size (sizes.py), and whose each grade and side is (details.py).
"""

from collections.abc import Iterator, Sequence

from studies.findings import BUILT_IN, Finding, Label, Vocabulary
from studies.labelers.interface import OTHER, PRECEDENCE, ReportLabels, Statement, merge_subtypes
from studies.labelers.rules.certainty import ABSENT, PRESENT, UNCERTAIN, UNSTATED, certainties
from studies.labelers.rules.clauses import split_clauses
from studies.labelers.rules.details import describe
from studies.labelers.rules.lexicon import Term, current_lexicon
from studies.labelers.rules.sizes import size_words
from studies.reports.sections import split_sections
from studies.reports.sentences import Span, sentence_spans

RULES_VERSION = 3
"""Raised whenever a change to the code changes labels. The phrases add a digest of their own."""


class RuleLabeler:
    name = "rules"
    batch_size = 1  # So that a pipe gets each answer at once.

    def __init__(self, vocabulary: Vocabulary = BUILT_IN) -> None:
        self.version = f"{RULES_VERSION}+{current_lexicon(vocabulary).digest}"
        self.findings, self._vocabulary = vocabulary.slugs, vocabulary

    def label(self, texts: Sequence[str], section: str = "report") -> list[ReportLabels | None]:
        return [read_report(text, section, self._vocabulary) for text in texts]


def read_report(text: str, section: str = "report", vocabulary: Vocabulary = BUILT_IN) -> ReportLabels:
    spans = split_sections(text).spans[section]
    statements = read_statements(text, spans, vocabulary)
    ranked = sorted(statements, key=lambda statement: PRECEDENCE.index(statement.certainty))
    labels = {statement.finding: statement.certainty for statement in reversed(ranked)}
    stated = [statement for statement in ranked if statement.certainty != Label.ABSENT]
    if spans and all(statement.finding == "support_devices" for statement in stated):
        labels["no_finding"] = Label.PRESENT
    return ReportLabels(
        {finding: labels[finding] for finding in vocabulary.slugs if finding in labels},
        merge_subtypes((each.subtype for each in stated if each.finding != OTHER), vocabulary),
        [statement for statement in statements if statement.finding != OTHER],
    )


def read_statements(
    text: str, spans: Sequence[Span] | None = None, vocabulary: Vocabulary = BUILT_IN
) -> list[Statement]:
    """All that these parts of the text state or deny, `OTHER` included. Without spans all of it is read as findings."""
    lexicon = current_lexicon(vocabulary)
    return [
        statement
        for offset, limit in ([(0, len(text))] if spans is None else spans)
        for start, end in sentence_spans(text[offset:limit])
        for sentence in [(offset + start, offset + end)]
        for statement in _read_sentence(text, sentence, lexicon.terms(text, *sentence), vocabulary)
    ]


def _read_sentence(text: str, sentence: Span, terms: list[Term], vocabulary: Vocabulary) -> Iterator[Statement]:
    if not any(term.is_thing for term in terms):
        return
    clauses = split_clauses(text, terms, sentence)
    said, sizes = certainties(clauses), size_words(clauses)
    homes = {thing: clause for clause in clauses for thing in clause.things}
    for thing, descriptions in describe(clauses).items():
        words = [thing, sizes[thing]] if thing in sizes else [thing]
        start, end = min(word.start for word in words), max(word.end for word in words)
        inside = text[homes[thing].start : homes[thing].end]
        clause = homes[thing].end - len(inside.lstrip()), homes[thing].start + len(inside.rstrip(". \t\r\n"))
        for finding, certainty in _findings(thing, sizes.get(thing), said.of):
            row = vocabulary[finding] if finding in vocabulary else Finding(OTHER, "Other")
            for description in descriptions:
                own = description.sides[:1] if description.stands_apart else words
                label = said.of[own[0]] if description.stands_apart else certainty
                if label != UNSTATED:
                    yield Statement(
                        row.slug,
                        Label(label),
                        start,
                        end,
                        description.grade(row),
                        description.side(row),
                        name=(thing.start, thing.end),
                        modifiers=_spans(description.grades + description.sides),
                        cues=_spans([cue for word in own for cue in said.cues[word]]),
                        clause=clause,
                        sentence=sentence,
                    )


def _spans(terms: list[Term]) -> tuple[Span, ...]:
    return tuple(sorted({(term.start, term.end) for term in terms}))


def _findings(thing: Term, size: Term | None, said: dict[Term, str]) -> list[tuple[str, str]]:
    findings = (OTHER,) if thing.key("other") == "abnormal" else thing.keys("findings")
    named = [(finding, said[thing]) for finding in findings]
    if not size:
        return named
    certainty, organ = _certainty_of_size(size.key("sizes"), said[thing], said[size]), thing.key("organs")
    if organ != "either":
        return [*named, (organ, certainty)]
    return [
        *named,
        ("enlarged_cardiomediastinum", certainty),
        ("cardiomegaly", UNCERTAIN if certainty == PRESENT else UNSTATED),
    ]


def _certainty_of_size(size: str, of_organ: str, of_size: str) -> str:
    if UNSTATED in (of_organ, of_size):
        return UNSTATED
    if size == "normal":
        return UNSTATED if of_size == ABSENT else ABSENT
    if size == "doubtful" and of_size != ABSENT:
        return UNCERTAIN
    return of_size if of_size != PRESENT else of_organ

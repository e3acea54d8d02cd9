"""The rule labeler. It needs no download, and keeps the words behind each label.

A sentence becomes terms (lexicon.py) and clauses (clauses.py). Three passes then settle what is denied or hedged
(certainty.py), what is said of the heart's size (sizes.py), and whose each grade and side is (details.py).
"""

from collections.abc import Iterator, Sequence

from studies.findings import FINDINGS, Label, Subtype
from studies.labelers.interface import PRECEDENCE, Mention, ReportLabels, merge_subtypes
from studies.labelers.rules.certainty import ABSENT, PRESENT, UNCERTAIN, UNSTATED, Certainties, certainties
from studies.labelers.rules.clauses import split_clauses
from studies.labelers.rules.details import describe
from studies.labelers.rules.lexicon import Term, current_lexicon
from studies.labelers.rules.sizes import size_words
from studies.reports.sections import split_sections
from studies.reports.sentences import sentence_spans

RULES_VERSION = 3
"""Raised whenever a change to the code changes labels. The phrases add a digest of their own."""

OTHER_ABNORMALITY = "other"


class RuleLabeler:
    name = "rules"
    batch_size = 1  # So that a pipe gets each answer at once.

    def __init__(self) -> None:
        self.version = f"{RULES_VERSION}+{current_lexicon().digest}"

    def label(self, texts: Sequence[str], section: str = "report") -> list[ReportLabels | None]:
        return [read_report(text, section) for text in texts]


def read_report(text: str, section: str = "report") -> ReportLabels:
    lexicon, spans = current_lexicon(), split_sections(text).spans[section]
    mentions = [
        mention
        for offset, limit in spans
        for start, end in sentence_spans(text[offset:limit])
        for mention in _read_sentence(text, lexicon.terms(text, offset + start, offset + end))
    ]
    ranked = sorted(mentions, key=lambda mention: PRECEDENCE.index(mention.label))
    labels = {mention.finding: mention.label for mention in reversed(ranked)}
    stated = [mention for mention in ranked if mention.label != Label.ABSENT]
    if spans and all(mention.finding == "support_devices" for mention in stated):
        labels["no_finding"] = Label.PRESENT
    return ReportLabels(
        {finding: labels[finding] for finding in FINDINGS if finding in labels},
        merge_subtypes(Subtype(each.finding, each.grade, each.side) for each in stated if each.finding in FINDINGS),
        [mention for mention in mentions if mention.finding in FINDINGS],
    )


def _read_sentence(text: str, terms: list[Term]) -> Iterator[Mention]:
    if not any(term.is_thing for term in terms):
        return
    clauses = split_clauses(text, terms)
    said, sizes = certainties(clauses), size_words(clauses)
    for thing, descriptions in describe(clauses).items():
        words = [thing, sizes[thing]] if thing in sizes else [thing]
        start, end = min(word.start for word in words), max(word.end for word in words)
        for finding, certainty in _findings(thing, sizes.get(thing), said):
            for description in descriptions:
                label = said[description.sides[0]] if description.stands_apart else certainty
                if label != UNSTATED:
                    yield Mention(
                        finding, Label(label), start, end, description.grade(finding), description.side(finding)
                    )


def _findings(thing: Term, size: Term | None, said: Certainties) -> list[tuple[str, str]]:
    if not size:
        findings = (OTHER_ABNORMALITY,) if thing.key("other") == "abnormal" else thing.keys("findings")
        return [(finding, said[thing]) for finding in findings]
    certainty, organ = _certainty_of_size(size.key("sizes"), said[thing], said[size]), thing.key("organs")
    if organ != "either":
        return [(organ, certainty)]
    return [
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

"""The words in which a pair states and denies its target: sentences from the dataset's own training reports."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

from studies.findings import STATING, Label, Subtype, Vocabulary
from studies.labelers.interface import Statement
from studies.labelers.rules import read_statements
from studies.reports.qualifiers import FRAME, GRADES, HEDGES, PATTERNS, PLACES, SIDES, SITES, words_of
from studies.reports.wording import denial_of, phrase_for, sentence_for

MOST_WORDS = 10
_PLAIN = re.compile(r"[A-Z][a-z -]+\.")
_VERB = re.compile(r"\b(?:is|are|be|appears?|seen|noted|present|identified)\b")
_STATING = (FRAME - {"and"}) | GRADES | HEDGES | SIDES | {"in", "at", "on", "of", "enlarged", "enlargement", "lung"}
_DENYING = (FRAME - {"and"}) | {"no", "not", "evidence", "of", "in", "within", "normal", "limits", "enlarged"}
_DETAILS = (
    SITES
    | PLACES
    | PATTERNS
    | {"borderline", "probable", "probably", "likely", "lingula", "lingular", "bibasilar", "bibasal", "biapical"}
) - {
    "lung",
    "lungs",
}
_ALIKE = dict.fromkeys(("basilar", "basal", "bases", "bibasilar", "bibasal"), "base") | {
    "lingular": "lingula",
    "probably": "probable",
    "likely": "probable",
}


@dataclass(frozen=True)
class Assertion:
    """A statement, less its wording."""

    subtype: Subtype
    hedged: bool = False
    details: frozenset[str] = frozenset()
    """The words for its site and kind, such as "base" or "streaky". A wording may use these and no others."""


@dataclass(frozen=True)
class Wording:
    """What one pair adds to its two versions."""

    claims: tuple[Assertion, ...]
    statement: str
    summary: str
    """The statement, as an impression has it."""
    denial: str
    denies: bool
    """Otherwise the version without the finding is silent on it."""
    is_plain: bool = False
    """In Overread's own words."""


def claims_of(report: str, subtypes: Sequence[Subtype], hedged: bool, vocabulary: Vocabulary) -> tuple[Assertion, ...]:
    """What a report says of these subtypes, which its labels state."""
    statements = [each for each in read_statements(report, vocabulary=vocabulary) if each.certainty in STATING]
    claims = []
    for subtype in subtypes:
        own = [
            each
            for each in statements
            if each.finding == subtype.finding and {each.side, subtype.side} != {"left", "right"}
        ]
        details = frozenset(detail for each in own for detail in _details(report, each, vocabulary))
        is_doubted = bool(own) and all(each.certainty == Label.UNCERTAIN for each in own)
        claims.append(Assertion(subtype, hedged or is_doubted, details))
    return tuple(claims)


class Phrasebook:
    """It holds only sentences that say one thing in common words, so nothing particular to a patient is copied.

    Where it has none that fits, Overread's own wording stands in.
    """

    def __init__(self, sentences: Iterable[str], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.statements: dict[tuple[Subtype, bool], list[tuple[str, frozenset[str]]]] = defaultdict(list)
        self.denials: dict[str, list[str]] = defaultdict(list)
        self.sentences = [each for each in sentences if _PLAIN.fullmatch(each) and len(each.split()) <= MOST_WORDS]
        for sentence in self.sentences:
            self._add(sentence)

    def wording(self, claims: Sequence[Assertion], denies: bool, rng: Random) -> Wording:
        """Each sentence is as likely as it is frequent."""
        finding = claims[0].subtype.finding
        statements, summaries = zip(*(self._draw(claim, rng) for claim in claims), strict=True)
        denial = rng.choice(self.denials.get(finding) or [denial_of(finding, self.vocabulary)])
        return Wording(tuple(claims), " ".join(statements), " ".join(summaries), denial, denies, not self.sentences)

    def _add(self, sentence: str) -> None:
        statements = read_statements(sentence, vocabulary=self.vocabulary)
        if len(statements) != 1:
            return
        (said,) = statements
        words = set(words_of(sentence[: said.name[0]] + sentence[said.name[1] :]))
        if said.certainty == Label.ABSENT:
            if words <= _DENYING and not _details(sentence, said, self.vocabulary):
                self.denials[said.finding].append(sentence)
        elif words <= _STATING | _DETAILS and not _implies_both_sides(sentence, said):
            key = (said.subtype, said.certainty == Label.UNCERTAIN)
            self.statements[key].append((sentence, _details(sentence, said, self.vocabulary)))

    def _draw(self, claim: Assertion, rng: Random) -> tuple[str, str]:
        def fitting(hedged: bool) -> list[str]:
            return [
                text for text, details in self.statements.get((claim.subtype, hedged), ()) if details <= claim.details
            ]

        sentences = fitting(claim.hedged)
        if claim.hedged:  # Reports seldom hedge in a sentence that says nothing else.
            sentences += [f"Possible {each[0].lower()}{each[1:]}" for each in fitting(False) if _takes_a_hedge(each)]
        phrases = list(filter(is_phrase, sentences))
        sentence, phrase = (own(claim.subtype, claim.hedged, self.vocabulary) for own in (sentence_for, phrase_for))
        return rng.choice(sentences or [phrase if self.sentences else sentence]), rng.choice(phrases or [phrase])


def is_phrase(sentence: str) -> bool:
    """Without a verb, as an impression has it."""
    return not _VERB.search(sentence)


def _implies_both_sides(sentence: str, said: Statement) -> bool:
    """ "Small effusions" would say more than a report that gives no side."""
    return not said.side and bool(re.search(r"[^isu]s$", sentence[slice(*said.name)]))


def _takes_a_hedge(sentence: str) -> bool:
    words = words_of(sentence)
    return (
        is_phrase(sentence)
        and words[0] not in FRAME
        and words[-1] not in ("enlarged", "large")
        and "borderline" not in words
    )


def _details(text: str, statement: Statement, vocabulary: Vocabulary) -> frozenset[str]:
    """A name counts too, where it is not the finding's own: a "mass" is no wording for a "nodule"."""
    if statement.finding not in vocabulary:
        return frozenset()
    words = {
        word
        for span in (statement.clause, *statement.modifiers, *statement.cues)
        for word in words_of(text[slice(*span)])
    }
    details = {_ALIKE.get(word, word.removesuffix("s")) for word in words & _DETAILS}
    if statement.name == (statement.start, statement.end):
        usual = words_of(denial_of(statement.finding, vocabulary))
        details |= {word.removesuffix("s") for word in words_of(text[slice(*statement.name)])}
        details -= {word.removesuffix("s") for word in usual}
    return frozenset(details)

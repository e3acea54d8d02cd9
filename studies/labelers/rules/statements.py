"""A passage's statements."""

from collections.abc import Iterator
from dataclasses import dataclass

from studies.findings import Finding, Label, Vocabulary
from studies.labelers.interface import OTHER, Statement
from studies.labelers.rules.certainty import Certainties, certainties
from studies.labelers.rules.clauses import TermGroup, split_clauses
from studies.labelers.rules.details import Description, describe
from studies.labelers.rules.lexicon import ABSENT, PRESENT, REACH, UNCERTAIN, UNSTATED, Term
from studies.labelers.rules.normality import Gist, gist, unexplained
from studies.labelers.rules.particulars import NO_PARTICULARS, particulars
from studies.labelers.rules.passages import Passage
from studies.labelers.rules.sizes import size_words
from studies.reports.sentences import Span

_ANYTHING_ELSE = Finding(OTHER, "Other")


@dataclass(slots=True)
class PassageReading:
    """What the rules make of one passage."""

    terms: list[Term]
    statements: list[Statement]
    gist: Gist
    said: Certainties


def read_passage(text: str, passage: Passage, vocabulary: Vocabulary) -> PassageReading:
    clauses = split_clauses(text, passage.terms, (passage.first_word, passage.end))
    said, sizes = certainties(clauses, passage.lead), size_words(clauses)
    sentence = _Sentence(text, (passage.start, passage.end), clauses, said, sizes)
    statements = list(sentence.statements(vocabulary))
    strange = unexplained(clauses, said, set(sizes.values()))
    statements += list(sentence.statements_about(strange, statements))
    return PassageReading(passage.terms, statements, Gist.UNCLEAR if strange else gist(clauses, said), said)


@dataclass(slots=True)
class _Sentence:
    text: str
    span: Span
    clauses: list[TermGroup]
    said: Certainties
    sizes: dict[Term, Term]

    def statements(self, vocabulary: Vocabulary) -> Iterator[Statement]:
        things = [
            (index, position, thing, findings)
            for index, clause in enumerate(self.clauses)
            for position, thing in enumerate(clause.things)
            if (findings := _findings(thing, self.sizes.get(thing), self.said.of))
        ]
        descriptions = describe(self.clauses) if things else {}
        for index, position, thing, findings in things:
            for slug, certainty in findings:
                finding = _ANYTHING_ELSE if slug == OTHER else vocabulary[slug]
                for description in descriptions[thing]:
                    own = self.said.of[description.sides[0]] if description.stands_apart else certainty
                    if own != UNSTATED:
                        yield self._statement(finding, Label(own), index, position, description)

    def statements_about(self, strange: dict[int, list[Term]], named: list[Statement]) -> Iterator[Statement]:
        """Of clauses that name nothing known, and are not understood to be normal."""
        modifier_ends = {end for statement in named for _, end in statement.modifiers} if strange else set()
        for index, words in strange.items():
            clause = self.clauses[index]
            if not clause.things and any(term.end in modifier_ends for term in clause.terms):
                continue  # It describes its neighbour: "a nodule, measuring 8 mm".
            is_named = clause.has("other", "abnormal") or any(
                thing.key("findings") not in ("", "support_devices") or thing in self.sizes for thing in clause.things
            )
            if not is_named and any(not word.meanings or clause.things for word in words):
                certainty = Label.UNCERTAIN if self.said.of[words[-1]] == UNCERTAIN else Label.PRESENT
                name = min(word.start for word in words), max(word.end for word in words)
                yield Statement(OTHER, certainty, *name, name=name, clause=self._trimmed(clause), sentence=self.span)

    def _statement(
        self, finding: Finding, certainty: Label, index: int, position: int, words: Description
    ) -> Statement:
        thing = self.clauses[index].things[position]
        own = [thing, self.sizes[thing]] if thing in self.sizes else [thing]
        cues = [cue for term in (words.sides[:1] if words.stands_apart else own) for cue in self.said.cues[term]]
        found, is_there = NO_PARTICULARS, certainty != Label.ABSENT
        if is_there or any(map(_may_tell_of_change, cues + self.clauses[index].terms[:REACH])):
            found = particulars(self.text, self._around(index, position), (thing.start, thing.end), is_there)
        return Statement(
            finding.slug,
            certainty,
            min(thing.start, own[-1].start),
            max(thing.end, own[-1].end),
            words.grade(finding),
            words.side(finding),
            found.site,
            found.size,
            found.change,
            name=(thing.start, thing.end),
            modifiers=tuple(sorted({*_spans(words.grades + words.sides), *found.spans})),
            cues=tuple(sorted(_spans(cues))),
            clause=self._trimmed(self.clauses[index]),
            sentence=self.span,
        )

    def _around(self, index: int, position: int) -> Span:
        """The words that may describe a thing: up to its neighbours, and on through ", measuring 3 cm"."""
        clause = self.clauses[index]
        things = clause.things
        start = things[position - 1].end if position else clause.start
        if position + 1 < len(things) and not things[position + 1].has("other", "harmless"):
            return start, things[position].end
        end = clause.end
        for later in self.clauses[index + 1 : index + REACH]:
            has_subject = later.things or later.link in ("stop", "there", "bracket")
            if has_subject or any(term.role == "normal" for term in later.terms):
                break
            end = later.end
        return start, min(end, things[position].end + 200)

    def _trimmed(self, clause: TermGroup) -> Span:
        start, end = clause.start, clause.end
        while start < clause.terms[0].start and self.text[start].isspace():
            start += 1
        while end > start and self.text[end - 1] in ". \t\r\n":
            end -= 1
        return start, end


def _may_tell_of_change(term: Term) -> bool:
    return term.role == "sameness" or term.word == "new" or term.has("cues", "resolution") or term.has("changes")


def _spans(terms: list[Term]) -> set[Span]:
    return {(term.start, term.end) for term in terms}


def _findings(thing: Term, size: Term | None, said: dict[Term, str]) -> list[tuple[str, str]]:
    findings = (OTHER,) if thing.has("other", "abnormal") and not thing.has("findings") else thing.keys("findings")
    named = [(finding, said[thing]) for finding in findings]
    if not size:
        return named
    certainty, organ = _certainty_of_size(size.key("sizes"), said[thing], said[size]), thing.key("organs")
    if organ != "either":
        return [*named, (organ, certainty)]
    heart = UNCERTAIN if certainty == PRESENT else UNSTATED
    return [*named, ("enlarged_cardiomediastinum", certainty), ("cardiomegaly", heart)]


def _certainty_of_size(size: str, of_organ: str, of_size: str) -> str:
    if UNSTATED in (of_organ, of_size):
        return UNSTATED
    if size == "normal":
        return UNSTATED if of_size == ABSENT else ABSENT
    if size == "doubtful" and of_size != ABSENT:
        return UNCERTAIN
    return of_size if of_size != PRESENT else of_organ

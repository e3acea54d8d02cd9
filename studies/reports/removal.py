"""Removing statements from a section, with the labeler as the check that nothing else has changed."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from studies.findings import BUILT_IN, STATING, Label, Subtype, Vocabulary
from studies.labelers.interface import OTHER, Statement
from studies.labelers.rules import read_statements
from studies.labelers.rules.lexicon import current_lexicon
from studies.reports import contradictions
from studies.reports.cutting import cut
from studies.reports.passages import EditableText
from studies.reports.sentences import Span
from studies.reports.words import drop_spans

LONGEST_SENTENCE = 1000
"""In characters. Cutting takes more than linear time, and what is longer is no sentence."""
PRONOUN = re.compile(r"(?:this|these|it|they)(?= (?:is|are|has|have|appears?|may|could|was|were|\w+ly|most)\b)", re.I)
_SPECIFICALLY = re.compile(r"specifically,?", re.I)
_DANGLING = re.compile(
    r"\b(?:is|are|be|of|to|the|an?|no|due|represents?|includes?|shows?)(?:[,;]|\W*$| and | or )"
    r"|^(?:given|allowing for) [^,;]*$",
    re.I,
)
_CARDIO = re.compile(r"cardio[ -]?(?=mediastin)", re.I)
_SHARED_NOUN = re.compile(r"\bpleural(?= ?(?:and|or|/))|(?<=and )pleural|(?<=or )pleural", re.I)
_ASIDE = re.compile(r"\([^()]*\)")
_ANY_OPACITY = re.compile(r"(?<!suspicious )(?<!suspicious pulmonary )(?<!nodular )opaci", re.I)


@dataclass(frozen=True)
class Removal:
    """What is to go from a text. A sentence stays whole if cutting would change what it says of anything else."""

    goes: Callable[[Statement], bool]
    vocabulary: Vocabulary = BUILT_IN
    room_for: Subtype | None = None
    """Also whatever cannot stand beside this: "no acute disease", "the costophrenic angles are sharp"."""
    clear_lungs_go: bool = False
    """Otherwise they become "otherwise clear"."""

    def of_passage(self, text: str) -> EditableText:
        return self.edit(EditableText.parse(text))

    def edit(self, passage: EditableText) -> EditableText:
        """In place, so that a passage remembers where the first of several removals edited it."""
        lost_its_subject = False
        for index, sentence in enumerate(passage.sentences):
            if not 0 < len(sentence) <= LONGEST_SENTENCE:
                continue
            statements = read_statements(sentence, vocabulary=self.vocabulary)
            pronoun = PRONOUN.match(sentence) if lost_its_subject else None
            rest = self._of_sentence(sentence, statements, [pronoun.span()] if pronoun else [])
            if index and not passage.rows[index - 1].sentence and (opener := _SPECIFICALLY.match(rest)):
                rest = drop_spans(rest, [opener.span()])
            lost_its_subject = not rest and any(each.certainty in STATING for each in statements)
            # "I look at the heart. It is not enlarged."
            lost_its_subject |= (
                self.room_for is not None and self.room_for.finding == "cardiomegaly" and rest.endswith("heart.")
            )
            if rest != sentence:
                passage.replace(index, rest)
        return passage

    def _of_sentence(self, sentence: str, statements: Sequence[Statement], unwanted: list[Span]) -> str:
        room = self.room_for
        others = [each for each in statements if not (self.goes(each) or (room and self._rules_out(each, sentence)))]
        unwanted += [_own_name(each, sentence) for each in statements if each not in others]
        if room:
            unwanted += contradictions.tacit_denials(sentence, room)
            unwanted += contradictions.clear_lungs(sentence, room, self.vocabulary) if self.clear_lungs_go else []
        if unwanted:
            # "Enlarged cardiomediastinal silhouette" states two findings in one word, and a misplaced tube is a tube.
            shared = {each.name for each in statements if each not in others}
            others = [each for each in others if not (each.name in shared and self._is_parent(each, statements))]
            things = {each.name: each.certainty for each in reversed(statements) if self._is_named(each, sentence)}
            rest = _cut_around_asides(sentence, unwanted, things)
            reads_well = not _DANGLING.search(rest) or _DANGLING.search(sentence)
            if reads_well and _say_the_same(others, read_statements(rest, vocabulary=self.vocabulary)):
                sentence = rest
        if room and room.finding == "cardiomegaly":
            sentence = of_the_mediastinum_alone(sentence, self.vocabulary)
        return contradictions.with_room_in_the_lungs(sentence, room, self.vocabulary) if room else sentence

    def _is_named(self, statement: Statement, sentence: str) -> bool:
        """The labeler also makes a statement of any words that it does not know, which may be mere qualifiers."""
        terms = current_lexicon(self.vocabulary).terms(sentence, *statement.name)
        return statement.finding != OTHER or any(term.has("other", "abnormal") for term in terms)

    def _rules_out(self, statement: Statement, sentence: str) -> bool:
        """ "No opacity" denies each kind of opacity. "No infiltrate" leaves room for atelectasis."""
        assert self.room_for
        is_parent = statement.finding == self.vocabulary[self.room_for.finding].parent == "lung_opacity"
        is_general = _ANY_OPACITY.search(sentence, *statement.name) and " to suggest " not in sentence
        return is_parent and statement.certainty == Label.ABSENT and bool(is_general) and not statement.side

    def _is_parent(self, statement: Statement, statements: Sequence[Statement]) -> bool:
        children = [each.finding for each in statements if each.name == statement.name and self.goes(each)]
        return statement.finding in map(self.vocabulary.parents.get, children)


def _own_name(statement: Statement, sentence: str) -> Span:
    """Of "pleural or pericardial effusion", only the first word is the finding's own."""
    shared = _SHARED_NOUN.search(sentence, *statement.name)
    return shared.span() if shared else statement.name


def _cut_around_asides(sentence: str, unwanted: Collection[Span], things: dict[Span, Label]) -> str:
    """What is unwanted in brackets is cut there first, and takes the brackets along if it was all that they held."""
    for aside in _ASIDE.finditer(sentence):
        start, end = aside.start() + 1, aside.end() - 1
        if all(start <= first < end for first, _ in unwanted):
            inner = {
                (first - start, last - start): said for (first, last), said in things.items() if start <= first < end
            }
            rest = cut(sentence[start:end], [(first - start, last - start) for first, last in unwanted], inner)
            return sentence[:start] + rest + sentence[end:] if rest else drop_spans(sentence, [aside.span()])
    whole = {
        name: said
        for name, said in things.items()
        if not any(name != own and name[0] <= own[0] < name[1] for own in unwanted)
    }
    return cut(sentence, unwanted, whole)


def of_the_mediastinum_alone(sentence: str, vocabulary: Vocabulary) -> str:
    """A normal "cardiomediastinal silhouette" denies a large heart, and a normal mediastinal one does not."""
    if not _CARDIO.search(sentence):
        return sentence
    denied = [each.name for each in read_statements(sentence, vocabulary=vocabulary) if each.certainty == Label.ABSENT]
    return drop_spans(sentence, [word.span() for name in denied if (word := _CARDIO.match(sentence, *name))])


def _say_the_same(before: Sequence[Statement], after: Sequence[Statement]) -> bool:
    """A finding may come by a side that it shared, as in "consolidation and atelectasis are at the left base"."""

    def is_kept(old: Statement, new: Statement) -> bool:
        is_alike = (old.finding, old.certainty) == (new.finding, new.certainty)
        return is_alike and (old.certainty == Label.ABSENT or (old.grade == new.grade and old.side in ("", new.side)))

    before, after = ([each for each in statements if each.finding != OTHER] for statements in (before, after))
    return all(any(is_kept(old, new) for new in after) for old in before) and all(
        any(is_kept(old, new) for old in before) for new in after if new.certainty in STATING
    )

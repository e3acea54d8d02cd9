"""Making a language model's draft state the findings that passed their operating points, and agree with itself.

It edits statements, after the model has written. So one path serves every backbone, in process and through vLLM.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from inference.responses import Response
from studies.findings import BUILT_IN, NO_FINDING, STATING, TARGET_FINDINGS, Label, Subtype, Vocabulary
from studies.labelers.interface import OTHER, Statement
from studies.labelers.rules import read_report, read_statements
from studies.reports.edits import contradicts, leading_sentence, room_for
from studies.reports.passages import EditableText
from studies.reports.removal import Removal
from studies.reports.wording import ALL_CLEAR, denial_of, phrase_for, sentence_for

Decisions = Mapping[str, Subtype | None]
"""For each finding that is scored: what to state of it, or None. All others are left to the language model."""


@dataclass(frozen=True)
class Phrases:
    """A dataset's usual words, by subtype or finding. Where it has none, Overread's own stand in."""

    statements: Mapping[str, str]
    summaries: Mapping[str, str]
    denials: Mapping[str, str]


NO_PHRASES = Phrases({}, {}, {})


@dataclass(frozen=True)
class _Claim:
    subtype: Subtype
    certainty: Label = Label.PRESENT
    is_scored: bool = False

    def allows(self, statement: Statement) -> bool:
        """No score vouches for a site or a size. The language model's own claim may be repeated with other detail."""
        if (statement.finding, statement.certainty) != (self.subtype.finding, self.certainty):
            return False
        if self.is_scored:
            return statement.subtype == self.subtype and not (statement.site or statement.size or statement.change)
        grades, sides = {statement.grade, self.subtype.grade} - {""}, {statement.side, self.subtype.side} - {""}
        return len(grades) < 2 and len(sides) < 2


def guided_draft(
    draft: Response, decisions: Decisions, phrases: Phrases = NO_PHRASES, vocabulary: Vocabulary = BUILT_IN
) -> Response:
    """Without the trace, which argued for another answer."""
    return _Editor(draft, decisions, phrases, vocabulary).edited()


class _Editor:
    def __init__(self, draft: Response, decisions: Decisions, phrases: Phrases, vocabulary: Vocabulary) -> None:
        self.decisions, self.phrases, self.vocabulary = decisions, phrases, vocabulary
        self.findings, self.impression = (_once_each(each, vocabulary) for each in (draft.findings, draft.impression))
        self.claims = [*self._decided_claims(), *self._own_claims()]

    def edited(self) -> Response:
        findings, impression = self._cleared(self.findings), self._cleared(self.impression)
        denials = [
            self.phrases.denials.get(each) or denial_of(each, self.vocabulary) for each in self._to_deny(findings)
        ]
        statements = [self._statement(claim) for claim in self._missing(self.claims, findings)]
        body = findings.text(" ".join([*statements, *denials]), _place_in(findings))
        summed_up = {each.finding for each in self._read(self.impression) if each.certainty in STATING}
        weighty = [claim for claim in self.claims if claim.is_scored or claim.subtype.finding in summed_up]
        summary = impression.text(" ".join(map(self._summary, self._missing(weighty, impression))), place=0)
        return Response(body or summary, summary or self._impression_of(body))

    def _decided_claims(self) -> list[_Claim]:
        """Atelectasis is an opacity, so to state both would read as two findings."""
        passing = [subtype for subtype in self.decisions.values() if subtype]
        implied = {self.vocabulary[subtype.finding].parent for subtype in passing}
        return [_Claim(subtype, is_scored=True) for subtype in passing if subtype.finding not in implied]

    def _own_claims(self) -> list[_Claim]:
        """Where the sections differ on a finding, the findings hold. Within one, the first word on each side does."""
        claims: list[_Claim] = []
        for section in (self.findings, self.impression):
            settled = {OTHER, *self.decisions, *(claim.subtype.finding for claim in claims)}
            for each in self._read(section):
                sides = [claim.subtype.side for claim in claims if claim.subtype.finding == each.finding]
                is_new = all({side, each.side} == {"left", "right"} for side in sides)
                if each.certainty in STATING and each.finding not in settled and is_new:
                    claims.append(_Claim(each.subtype, each.certainty))
        return claims

    def _is_wrong(self, statement: Statement) -> bool:
        if statement.certainty == Label.ABSENT:
            return bool(self.decisions.get(statement.finding))
        # Any number of tubes and lines can be there at once.
        is_free = statement.finding in (OTHER, "support_devices") and statement.finding not in self.decisions
        return not is_free and not any(claim.allows(statement) for claim in self.claims)

    def _cleared(self, section: str) -> EditableText:
        """A sentence whose wrong part cannot be cut out goes whole. What else it stated is stated anew."""
        passage = EditableText.parse(section)
        removals = [room_for(claim.subtype, self.vocabulary) for claim in self.claims]
        for removal in [Removal(self._is_wrong, self.vocabulary), *removals]:
            removal.edit(passage)
        for index, sentence in enumerate(passage.sentences):
            if sentence and not self._can_stand(sentence):
                passage.replace(index, "")
        return passage

    def _can_stand(self, sentence: str) -> bool:
        return not any(map(self._is_wrong, self._read(sentence))) and not any(
            contradicts(sentence, claim.subtype, self.vocabulary) for claim in self.claims
        )

    def _missing(self, claims: Sequence[_Claim], passage: EditableText) -> list[_Claim]:
        said = self._read(passage.text())
        return [claim for claim in claims if not any(map(claim.allows, said))]

    def _to_deny(self, findings: EditableText) -> list[str]:
        """The target findings that the model spoke of and the edits left unmentioned, or all if no word is left."""
        before, after = ({each.finding for each in self._read(text)} for text in (self.findings, findings.text()))
        absent = [each for each in TARGET_FINDINGS if each in self.decisions and not self.decisions[each]]
        return [each for each in absent if each in before - after or not findings.text()]

    def _statement(self, claim: _Claim) -> str:
        hedged = claim.certainty == Label.UNCERTAIN
        usual = "" if hedged else self.phrases.statements.get(claim.subtype.slug)
        return usual or sentence_for(claim.subtype, hedged, self.vocabulary)

    def _summary(self, claim: _Claim) -> str:
        hedged = claim.certainty == Label.UNCERTAIN
        usual = "" if hedged else self.phrases.summaries.get(claim.subtype.slug)
        return usual or phrase_for(claim.subtype, hedged, self.vocabulary)

    def _impression_of(self, findings: str) -> str:
        if self.claims:
            return " ".join(map(self._summary, self.claims))
        is_normal = NO_FINDING in read_report(findings, vocabulary=self.vocabulary).labels
        return ALL_CLEAR if is_normal else leading_sentence(findings, self.vocabulary)

    def _read(self, text: str) -> list[Statement]:
        return read_statements(text, vocabulary=self.vocabulary)


def _place_in(findings: EditableText) -> int:
    """That of the first edit, but never after an "otherwise", which refers to what is added."""
    leaning = [index for index, sentence in enumerate(findings.sentences) if "otherwise" in sentence.lower()]
    return min([findings.first_edit or 0, *leaning])


def _once_each(section: str, vocabulary: Vocabulary) -> str:
    """Greedy decoding can repeat a denial within a list, or a sentence until it is cut off."""
    passage = EditableText.parse(section)
    sentences = passage.sentences
    for index, sentence in enumerate(sentences):
        is_last = index == len(sentences) - 1
        if any(each == sentence or (is_last and each.startswith(sentence)) for each in sentences[:index]):
            passage.replace(index, "")
        elif repeats := _repeated_denials(sentence, vocabulary):
            passage.replace(index, Removal(repeats.__contains__, vocabulary).of_passage(sentence).text())
    return passage.text()


def _repeated_denials(sentence: str, vocabulary: Vocabulary) -> list[Statement]:
    """What is stated twice may be meant: "a mass, or a mass with pneumonia"."""
    denials = [each for each in read_statements(sentence, vocabulary=vocabulary) if each.certainty == Label.ABSENT]

    def words(denial: Statement) -> str:
        return sentence[slice(*denial.clause)].lower()

    return [
        later
        for first, later in combinations(denials, 2)
        if first.subtype == later.subtype and first.clause != later.clause and words(first).endswith(words(later))
    ]

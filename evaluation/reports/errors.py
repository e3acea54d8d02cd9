"""A draft's errors, statement by statement, and what each weighs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from evaluation.reports.metrics.sample import Policy
from studies.findings import NO_FINDING, Subtype, Urgency, Vocabulary
from studies.labelers.interface import OTHER, ReportLabels
from studies.labelers.rules import read_report
from studies.reports.cleaning.comparisons import COMPARING_WORDS
from studies.reports.sections import split_sections
from studies.reports.sentences import Span


class ErrorKind(StrEnum):
    OMITTED = "omitted"
    DENIED = "denied"
    INVENTED = "invented"
    WRONG_SIDE = "wrong_side"
    WRONG_GRADE = "wrong_grade"
    INVENTED_COMPARISON = "invented_comparison"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


CRITICAL, URGENT, ROUTINE = 4.0, 2.0, 1.0
LESSER = {ErrorKind.WRONG_GRADE: 0.5, ErrorKind.INVENTED_COMPARISON: 0.5}
"""These weights were fixed before any model was judged by them."""


@dataclass(frozen=True, slots=True)
class Claims:
    """What a text, or a label set's row, says of a study."""

    labels: Mapping[str, str]
    subtypes: Sequence[str] = ()
    compared: Collection[str] = ()
    """The findings that it compares with an earlier study, and `OTHER` for any other comparison."""

    @classmethod
    def of(cls, text: str, vocabulary: Vocabulary) -> "Claims":
        read = read_report(text, vocabulary=vocabulary)
        return cls(read.labels, [each.slug for each in read.subtypes], list(comparisons_in(text, read)))

    def stated(self, finding: str) -> list[Subtype]:
        return [Subtype.parse(slug) for slug in self.subtypes if slug.partition("/")[0] == finding]


@dataclass(frozen=True, slots=True)
class DraftError:
    kind: ErrorKind
    finding: str
    weight: float


@dataclass
class Marking:
    """Of one draft."""

    errors: list[DraftError] = field(default_factory=list)
    found: float = 0
    """The weight of the findings that it rightly states."""
    sided: int = 0
    graded: int = 0
    """How many findings both it and the reference give a side, and a grade."""

    @property
    def significant_errors(self) -> float:
        return sum(error.weight for error in self.errors)

    def count(self, kind: str) -> int:
        return sum(error.kind == kind for error in self.errors)


def mark(
    draft: Claims, reference: Claims, judged: Collection[str], vocabulary: Vocabulary, policy: Policy | None = None
) -> Marking:
    """On the `judged` findings. One that is named more or less exactly, as atelectasis for an opacity, is no error."""
    policy, marking = policy or Policy(), Marking()
    stated = {finding for finding, label in draft.labels.items() if label in policy.stating}
    present = {finding for finding, label in reference.labels.items() if label in policy.affirming}
    implied, implied_by_reference = ({vocabulary.parents.get(each) for each in side} for side in (stated, present))

    def add(kind: ErrorKind, finding: str) -> None:
        weight = _weight(finding, [*draft.stated(finding), *reference.stated(finding)], vocabulary)
        marking.errors.append(DraftError(kind, finding, weight * LESSER.get(kind, 1)))

    for finding in sorted((stated | present).intersection(judged) - {NO_FINDING}):
        if finding not in stated:
            if finding not in implied:
                add(ErrorKind.DENIED if finding in draft.labels else ErrorKind.OMITTED, finding)
        elif finding not in present:
            if finding not in implied_by_reference and policy.is_negative(reference.labels.get(finding)):
                add(ErrorKind.INVENTED, finding)
        else:
            said, true = draft.stated(finding), reference.stated(finding)
            marking.found += _weight(finding, true, vocabulary)
            if all(sides := (_sides(said), _sides(true))):
                marking.sided += 1
                if sides[0] != sides[1]:
                    add(ErrorKind.WRONG_SIDE, finding)
            if all(grades := (_grades(said), _grades(true))):
                marking.graded += 1
                if _grades_differ(*grades):
                    add(ErrorKind.WRONG_GRADE, finding)
    if not draft.labels and NO_FINDING in present and NO_FINDING in judged:
        add(ErrorKind.OMITTED, NO_FINDING)  # Or saying nothing would be a perfect report of a normal chest.
    for finding in _invented_comparisons(draft.compared, reference.compared):
        add(ErrorKind.INVENTED_COMPARISON, finding)
    return marking


def weighted_f1(markings: Iterable[Marking]) -> float:
    """Micro F1, in which each finding has its weight and every kind of error counts."""
    found = errors = 0.0
    for marking in markings:
        found, errors = found + 2 * marking.found, errors + marking.significant_errors
    return found / (found + errors) if found else 0.0


def _weight(finding: str, subtypes: Sequence[Subtype], vocabulary: Vocabulary) -> float:
    if finding not in vocabulary:
        return ROUTINE
    if vocabulary[finding].urgency == Urgency.CRITICAL:
        return CRITICAL
    return URGENT if any(map(vocabulary[finding].is_urgent, [each.grade for each in subtypes] or [""])) else ROUTINE


def _sides(subtypes: Iterable[Subtype]) -> set[str]:
    return {side for each in subtypes for side in ("left", "right") if each.side in (side, "bilateral")}


def _grades(subtypes: Iterable[Subtype]) -> dict[str, int]:
    return {side: each.level for each in subtypes if each.grade for side in _sides([each]) or [""]}


def _grades_differ(said: Mapping[str, int], true: Mapping[str, int]) -> bool:
    """Side by side where they share one. Else by the highest, so that a wrong side is not counted twice."""
    if shared := said.keys() & true.keys():
        return any(said[side] != true[side] for side in shared)
    return max(said.values()) != max(true.values())


def _invented_comparisons(made: Collection[str], in_report: Collection[str]) -> list[str]:
    """A report's "no change since yesterday" covers all findings, and any of its comparisons covers such a remark."""
    if OTHER in in_report:
        return []
    return sorted(each for each in made if each not in in_report and not (each == OTHER and in_report))


def comparisons_in(text: str, read: ReportLabels) -> dict[str, list[Span]]:
    """The words that compare with an earlier study, by the finding that they are about."""
    found: dict[str, list[Span]] = {}
    changed = [each for each in read.statements if each.change]
    for each in changed:
        found.setdefault(each.finding, []).append(each.clause)
    for start, end in split_sections(text).spans["report"]:
        for words in COMPARING_WORDS.finditer(text, start, end):
            if not any(each.sentence[0] <= words.start() < each.sentence[1] for each in changed):
                found.setdefault(OTHER, []).append(words.span())
    return found


def words_at_fault(text: str, errors: Iterable[DraftError], vocabulary: Vocabulary) -> list[Span]:
    """In a draft or in its report. What a draft omits has words in the report alone."""
    read = read_report(text, vocabulary=vocabulary)
    spans: list[Span] = []
    for error in errors:
        if error.kind == ErrorKind.INVENTED_COMPARISON:
            spans += comparisons_in(text, read).get(error.finding, [])
            continue
        for each in (each for each in read.statements if each.finding == error.finding):
            spans += [(each.start, each.end), *each.modifiers, *each.cues]
    return spans

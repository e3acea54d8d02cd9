"""Which finding a grade or a side belongs to."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from studies.findings import SEVERITIES, SIZES, Finding
from studies.labelers.rules.clauses import ALTERNATIVES, LIST_LINKS, TermGroup
from studies.labelers.rules.lexicon import REACH, Term

_CHAMBERS = ("atrium", "ventricle")
"""A lead in the right ventricle is on neither side of the chest."""


@dataclass(slots=True)
class Description:
    """Words that describe one instance of a thing. "Large right and small left effusions" has two."""

    grades: list[Term] = field(default_factory=list)
    sides: list[Term] = field(default_factory=list)
    stands_apart: bool = False
    """Whether it has a clause of its own, and so may be denied or hedged on its own."""

    def fill(self, other: "Description") -> None:
        self.grades = (self.grades + other.grades)[:REACH]
        self.sides = self.sides or other.sides

    def grade(self, finding: Finding) -> str:
        """What is graded by size takes an effusion's words."""
        for term in self.grades if finding.grades else []:
            by_size = term.key("grades of pleural_effusion") if finding.grades == SIZES else ""
            if grade := term.key(f"grades of {finding.slug}") or by_size or term.key("grades"):
                return finding.grades[SEVERITIES.index(grade)]
        return ""

    def side(self, finding: Finding) -> str:
        sides = {term.key("sides") for term in self.sides}
        if not (finding.sides and sides):
            return ""
        return sides.pop() if len(sides) == 1 else "bilateral"


def describe(clauses: list[TermGroup]) -> dict[Term, list[Description]]:
    """The first description of each thing is from its own clause."""
    if not any(term.is_grade or term.has("sides") for clause in clauses for term in clause.terms):
        return {thing: [Description()] for clause in clauses for thing in clause.things}
    described: dict[Term, list[Description]] = defaultdict(list)
    waiting: list[TermGroup] = []
    latest: list[Description] = []
    for clause in clauses:
        if clause.link in ("stop", "bracket") or (clause.link not in LIST_LINKS and latest):
            _attach_trailing(waiting, latest)
            waiting = []
        if clause.link in ("stop", "there"):
            latest = []
        if clause.host and clause.link == "bracket":
            latest = described.get(clause.host, [])
        if not clause.things:
            waiting.append(clause)
            continue
        own = _describe_within(clause)
        first = described[clause.things[0]] = [own[clause.things[0]]]
        leading = _leading(waiting, clause, first[0]) if latest else waiting
        _attach_trailing(waiting[: len(waiting) - len(leading)], latest)
        _attach_leading(leading, first)
        if latest and clause.link in ALTERNATIVES:
            latest[0].fill(Description(sides=first[0].sides))  # "Atelectasis or pneumonia at the left base"
        for thing in clause.things:
            if latest and _explains(clause, thing):
                own[thing].fill(Description(sides=latest[0].sides))
            latest = described[thing] = described[thing] or [own[thing]]
        waiting = []
    _attach_trailing(waiting, latest)
    return described


def _describe_within(clause: TermGroup) -> dict[Term, Description]:
    own: dict[Term, Description] = {}
    previous: Description | None = None
    words: list[Term] = []
    for term in clause.terms:
        if not term.is_thing:
            words.append(term)
            continue
        own[term] = _before(words, term, is_first=previous is None)
        if previous and not words:
            own[term].fill(previous)  # "Mild left atelectasis scarring"
        elif previous and term.word not in _CHAMBERS:
            previous.fill(_after(words, noun_follows=True))
        previous, words = own[term], []
    if previous:
        previous.fill(_after(words, of_organ="organs" in clause.things[-1].meanings))
    return own


def _before(words: list[Term], thing: Term, is_first: bool = True) -> Description:
    """A grade reaches over no verb, hedge or preposition. A side does, unless an earlier thing has claimed it."""
    cuts = [index for index, word in enumerate(words) if word.is_verb or _is_explanation(word)]
    near = words[cuts[-1] + 1 :] if cuts else words
    places = [index for index, word in enumerate(near) if "place" in word.keys("grammar")]
    grades = _grades(near[places[-1] + 1 :] if places else near, "organs" in thing.meanings)
    return Description(grades, _sides(near) or (_sides(words) if is_first else []))


def _after(words: list[Term], noun_follows: bool = False, of_organ: bool = False) -> Description:
    """The words after a thing, as far as they are about it: not "mild" in "accentuated by mild rotation"."""
    end = next((index for index, word in enumerate(words) if _is_explanation(word) and not of_organ), len(words))
    if noun_follows and end == len(words):
        return Description(sides=_sides(words) if any(word.has("grammar", "place") for word in words[:2]) else [])
    words = words[:end]
    stranger = next(
        (index for index, word in enumerate(words) if not word.meanings and index and words[index - 1].is_grade), None
    )
    own = words if stranger is None else words[: stranger - 1]
    changed = not of_organ and any(  # "Has decreased slightly"
        "changes" in word.meanings and grade.is_grade and (grade is own[-1] or grade.word.endswith("ly"))
        for word, grade in pairwise(own)
    )
    return Description([] if changed else _grades(own, of_organ), _sides(words))


def _grades(words: list[Term], of_organ: bool) -> list[Term]:
    """Neither "not large" nor "slightly increased" gives an effusion's size."""
    grades = []
    for index, word in enumerate(words):
        if not word.is_grade or (index and "absent_before" in words[index - 1].keys("cues")):
            continue
        following = words[index + 1].meanings if index + 1 < len(words) else {}
        if "changes" not in following or (of_organ and "sizes" in following):
            grades.append(word)
    return grades[:REACH]


def _sides(words: list[Term]) -> list[Term]:
    return [word for word in words if "sides" in word.meanings][:REACH]


def _leading(waiting: list[TermGroup], clause: TermGroup, own: Description) -> list[TermGroup]:
    """The clauses that share this one's noun, as "large right" does in "large right and small left effusions"."""
    last = waiting[-1] if waiting else None
    if not last or last.has_verb or last.has("grammar", "place"):
        return []
    shares_sides = last.has("sides") and own.sides and clause.link != "comma"
    lends_grade = last.link != "comma" and not own.grades
    return [last] if shares_sides or lends_grade else []


def _attach_leading(clauses: list[TermGroup], descriptions: list[Description]) -> None:
    """One grade may serve two sides, as in "small left and right effusions"."""
    own = descriptions[0]
    for clause in reversed(clauses):
        if clause.has_verb or not clause.terms[-1].meanings.keys() - {"elsewhere"}:
            break  # It has a noun of its own: "severe osteopenia, cardiomegaly".
        leading = Description(_grades(clause.terms, of_organ=False), _sides(clause.terms), stands_apart=True)
        if leading.sides and own.sides:
            descriptions.append(leading)
        own.fill(Description([] if own.grades else leading.grades, leading.sides))


def _attach_trailing(clauses: list[TermGroup], descriptions: list[Description]) -> None:
    """For "effusions, small on the left and moderate on the right"."""
    for clause in clauses if descriptions else []:
        only_a_place = clause.has("grammar", "place") and not any(
            term.is_verb or term.is_grade for term in clause.terms
        )
        if not (only_a_place or all(term.meanings for term in clause.terms)):
            continue  # It is about something else: "the right lung is clear".
        own, trailing = descriptions[0], _after(clause.terms, of_organ=clause.has("sizes"))
        if trailing.sides and own.sides:
            stands_apart = bool(trailing.grades) or clause.has("cues")
            descriptions.append(Description(trailing.grades or own.grades, trailing.sides, stands_apart))
        else:
            own.fill(trailing)


def _is_explanation(term: Term) -> bool:
    return any(cue in ("explains", "uncertain_before", "would_suggest") for cue in term.keys("cues"))


def _explains(clause: TermGroup, thing: Term) -> bool:
    """Whether the thing is offered as the cause of the one before, as in "left basilar opacity, likely atelectasis"."""
    if clause.link in ALTERNATIVES:
        return True
    return clause.link != "and" and any(
        term.end <= thing.start and _is_explanation(term) for term in clause.terms[:REACH]
    )

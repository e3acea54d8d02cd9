"""How far a negation or a hedge reaches."""

from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from studies.labelers.rules.clauses import ALTERNATIVES, LIST_LINKS, REACH, Clause
from studies.labelers.rules.lexicon import Term

PRESENT, UNCERTAIN, ABSENT, UNSTATED = STRENGTH = ("present", "uncertain", "absent", "unstated")
"""A stronger cue holds through a weaker one: "no opacity concerning for pneumonia" denies both."""


@dataclass(slots=True)
class Certainties:
    """What a sentence says of each of its terms, and by which words."""

    of: dict[Term, str] = field(default_factory=dict)
    cues: dict[Term, tuple[Term, ...]] = field(default_factory=dict)


@dataclass(slots=True)
class _Scope:
    """The cue in force, and what has been read since it."""

    cue: str = PRESENT
    words: tuple[Term, ...] = ()
    items: int = 0
    is_resolution: bool = False
    is_affirmed: bool = False
    """After "no change in", an "or" joins things that are both there."""
    had_or: bool = False
    had_verb: bool = False


def certainties(clauses: list[Clause]) -> Certainties:
    said = Certainties()
    alternatives: list[list[Term]] = []
    scope, denied_before = _Scope(), False
    for index, clause in enumerate(clauses):
        if scope.cue != PRESENT and not _continues(scope, clauses[index : index + REACH]):
            scope = _Scope()
        if index and clause.link in ("or", "versus") and not (scope.is_affirmed and clause.link == "or"):
            alternatives.append(_choices(clauses[max(0, index - REACH) : index], clause))
        scope.is_affirmed &= clause.link in LIST_LINKS
        scope.had_or |= clause.link == "or" and scope.items > 0
        denied_before &= clause.link in LIST_LINKS or clause.link == "which"
        for position, term in enumerate(clause.terms):
            said.of.setdefault(term, scope.cue)
            said.cues.setdefault(term, scope.words)
            if term.is_thing:
                scope.items += 1
            elif term.is_verb:
                scope.had_verb = scope.items > 0
            elif _affirms(clause.terms[position : position + 4]):
                scope = _Scope(is_affirmed=True)
            elif cue := _cue_on_what_precedes(clause, position):
                _reach_back(cue, clauses[max(0, index - REACH) : index + 1], position, said)
            elif "would_suggest" in term.keys("cues"):
                scope = _Scope(ABSENT if denied_before else UNCERTAIN, (term,))
            elif cue := _cue(term, "before"):
                words = (*scope.words[-REACH:], term)
                scope = _Scope(_stronger(scope.cue, cue), words, is_resolution="resolution" in term.keys("cues"))
            denied_before |= _cue(term, "before") == ABSENT or "present" in term.keys("cues")
    for choices in alternatives:
        if all(said.of[term] in (PRESENT, UNCERTAIN) for term in choices):
            said.of.update({term: UNCERTAIN for term in choices if term.key("findings") != "support_devices"})
    return said


def _stronger(one: str, other: str) -> str:
    return max(one, other, key=STRENGTH.index)


def _cue(term: Term, direction: str) -> str:
    return next((cue.partition("_")[0] for cue in term.keys("cues") if cue.endswith(direction)), "")


def _affirms(terms: list[Term]) -> bool:
    """In "no increase in the effusion" the change is denied, and the effusion is there."""
    term, *following = terms
    if "present" in term.keys("cues"):
        return True
    is_change = "nouns" in term.keys("changes") and following and "inside" in following[0].keys("grammar")
    return bool(is_change) and not ("sizes" in term.meanings and any("organs" in each.meanings for each in following))


def _cue_on_what_precedes(clause: Clause, position: int) -> str:
    term, following = clause.terms[position], clause.terms[position + 1 : position + REACH]
    if "exclusion" in term.keys("cues"):
        is_negated = any(_cue(each, "before") == ABSENT for each in clause.terms[max(0, position - 5) : position])
        return UNCERTAIN if is_negated else ABSENT
    if _cue(term, "before") and following:
        return _cue(term, "after") if "place" in following[0].keys("grammar") else ""
    return _cue(term, "after")


def _continues(scope: _Scope, ahead: list[Clause]) -> bool:
    """Whether the first of these clauses is one more item of the list that a cue governs."""
    clause = ahead[0]
    if clause.link in ("there", "which"):
        return scope.cue != ABSENT and not scope.items  # "If there is ...", "possible that ..."
    if clause.link not in LIST_LINKS:
        return False
    if clause.link in ALTERNATIVES:
        return True
    if scope.had_verb or clause.has("cues", "asserts") or clause.has("sizes", "normal"):
        return False
    if scope.is_resolution and clause.link == "and":
        return not (clause.has_verb or clause.has("cues"))
    if "mild" in _grades(clause) and (scope.cue == ABSENT or clause.link == "comma"):
        return False  # Nobody denies a small effusion in passing, as they do a large one.
    rest = takewhile(lambda pair: pair[1].link in LIST_LINKS and not pair[0].has_verb, pairwise(ahead))
    return any(later.link == "or" for _, later in rest) or not _reads_as_statement(scope, clause)


def _reads_as_statement(scope: _Scope, clause: Clause) -> bool:
    """A denied item is bare. What comes with a verb, a hedge, an article or details of its own is stated."""
    grades, sided = _grades(clause), clause.has("sides")
    if _cue(clause.terms[0], "before") or clause.has("cues", "uncertain_after") or clause.has("cues", "opens"):
        return True
    if clause.has("organs") and clause.has("changes", "participles"):
        return True
    if clause.has_verb:
        return scope.items == 1 or scope.had_or or bool(grades) or sided or clause.has("organs")
    if scope.cue != ABSENT and clause.link == "and":
        return bool(grades)
    return (
        "moderate" in grades or clause.has("grades", "severe") or (sided and (bool(grades) or clause.link == "comma"))
    )


def _grades(clause: Clause) -> set[str]:
    return {key for term in clause.terms if term.is_grade for keys in term.meanings.values() for key in keys}


def _reach_back(cue: str, clauses: list[Clause], position: int, said: Certainties) -> None:
    """Applies a cue such as "has resolved" to its subject, which may be a list."""
    *earlier, clause = clauses
    word = clause.terms[position]
    subject = clause.terms[max(0, position - 2 * REACH) : position]
    things = [term for term in subject if term.is_thing]
    singular = any(term.key("grammar") == "singular_verb" for term in subject)
    if cue == UNCERTAIN and len(things) > 1:
        subject, earlier = subject[subject.index(things[-2]) + 1 :], []
    if not things:
        if not all(term.meanings for term in subject):
            return  # It has a subject of its own.
        if clause.has("sides"):  # "Small on the left, none on the right."
            subject, earlier = clause.terms[:REACH], []
        while earlier and not things and cue == ABSENT and clause.link != "stop":  # "Left effusion, now resolved."
            clause = earlier.pop()
            subject, things = subject + clause.terms[:REACH], clause.things
    in_list = False
    while earlier:
        previous = earlier.pop()
        in_list = in_list or clause.link in ALTERNATIVES or (clause.link == "and" and not singular)
        if not in_list or clause.link not in LIST_LINKS or previous.has_verb or previous.has("cues", "asserts"):
            break
        subject, clause = subject + previous.terms[:REACH], previous
    for term in subject:
        said.of[term] = _stronger(said.of.get(term, PRESENT), cue)
        said.cues[term] = (*said.cues.get(term, ())[-REACH:], word)


def _choices(earlier: list[Clause], last: Clause) -> list[Term]:
    """What an "or" leaves open: "atelectasis or scarring" is sure of neither."""
    choices = earlier[-1].things[-1:] + last.things[:1]
    if len(choices) < 2:
        other_is_unknown = earlier[-1].terms[-1].is_thing and not last.has("sides")
        return choices if last.link == "versus" or other_is_unknown else []
    if choices[0].key("findings") == choices[1].key("findings"):
        return []  # "Opacity or infiltrate"
    listed: list[Term] = []
    for clause in reversed(earlier):  # "Reflects edema, atelectasis or pneumonia"
        listed += clause.things[-1:]
        if clause.has("cues", "explains"):
            return listed + choices
        if clause.link != "comma":
            break
    return choices

"""What a sentence takes for granted. "No air around the chest tube" denies the air, and has a tube."""

from itertools import pairwise, zip_longest

from studies.labelers.rules.clauses import LIST_LINKS, TermGroup
from studies.labelers.rules.lexicon import Term


def landmarks(clauses: list[TermGroup]) -> tuple[set[Term], set[Term]]:
    """The terms that no cue reaches, and those after "the" or "known", which only a denial reaches."""
    fixed: set[Term] = set()
    definite: set[Term] = set()
    is_fixed = False
    for clause, successor in zip_longest(clauses, clauses[1:]):
        has_rival = successor is not None and successor.link == "versus"  # "Due to a small effusion versus scarring"
        is_fixed &= clause.link in LIST_LINKS and _is_definite(clause.terms[0]) and not clause.has_verb
        is_definite, head, determiner = False, None, ""
        for index, term in enumerate(clause.terms):
            if _ends_noun_phrase(term):
                following = clause.terms[index + 1 : index + 2]
                is_fixed, is_definite = bool(following) and _opens_landmark(head, term, following[0], is_fixed), False
                if is_fixed and has_rival and term.has("grammar", "cause"):
                    is_fixed = _is_definite(following[0])
                if term.cue("before"):
                    head, determiner = None, term.word
                continue
            if term.is_definite and head and determiner in ("no", "without") and not head.has("grammar", "signs"):
                is_fixed = True  # "No edema accompanies the cardiomegaly."
            is_definite |= _is_definite(term)
            if _is_the_point(term, clause.terms[max(0, index - 1) : index + 2]):
                pass
            elif is_fixed:
                fixed.add(term)
            elif is_definite:
                definite.add(term)
            head = term
            if term.has("grammar", "signs") or (
                term.is_thing and not _is_noun_phrase(clause.terms[index + 1 : index + 2])
            ):
                is_definite = False
    return fixed, definite


def _is_the_point(term: Term, neighbours: list[Term]) -> bool:
    """Neither where a tube ends nor an organ's size is taken for granted, except in "the enlarged heart"."""
    if term.has("organs") or term.has("sizes"):
        return not any(one.has("sizes") and other.has("organs") for one, other in pairwise(neighbours))
    return term.has("parts", "a_place")


def _is_definite(term: Term) -> bool:
    return term.is_definite or term.has("grammar", "definite")


def _is_noun_phrase(terms: list[Term]) -> bool:
    return bool(terms) and terms[0].is_thing


def _ends_noun_phrase(term: Term) -> bool:
    is_cue = term.has("cues") and not (term.has("cues", "asserts") or term.has("cues", "opens"))
    is_preposition = term.has("grammar", "place") or term.has("grammar", "inside") or term.has("grammar", "cause")
    return (
        is_cue
        or is_preposition
        or term.is_verb
        or term.has("grammar", "examples")
        or term.word in ("to", "for", "as", "be")
    )


def _opens_landmark(head: Term | None, word: Term, following: Term, within_one: bool) -> bool:
    """Whether the noun after this word only says where or why the `head` before it is."""
    if not head:
        return False
    if word.has("grammar", "cause"):
        return _is_definite(following) or (
            head.is_thing and (following.is_grade or following.has("sides") or following.has("cues", "asserts"))
        )
    if word.word in ("of", "to", "for"):
        has_it = word.word == "of" and (head.has("grammar", "properties") or (within_one and _is_part(head)))
        return (_is_definite(following) or has_it) and not head.has("grammar", "signs")
    if word.word == "in" and following.has("findings") and not _is_definite(following):
        return head.has("grammar", "properties")  # Not "an opacity as is seen in pneumonia".
    return word.has("grammar", "place")


def _is_part(term: Term) -> bool:
    return term.role == "placement" or term.word == "site"

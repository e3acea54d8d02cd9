"""Whether a sentence is understood to be normal. A word that the rules do not know might name a disease."""

from collections.abc import Collection
from enum import Enum, auto

from studies.labelers.rules.certainty import Certainties
from studies.labelers.rules.clauses import ALTERNATIVES, LIST_LINKS, TermGroup
from studies.labelers.rules.lexicon import ABSENT, REACH, UNSTATED, Term


class Gist(Enum):
    NORMAL = auto()
    """It calls something normal, denies a disease, or places a device."""
    ASIDE = auto()
    """It is a heading, or about the examination, a call, or an organ that has not changed."""
    UNCLEAR = auto()


def unexplained(clauses: list[TermGroup], said: Certainties, sizes: Collection[Term]) -> dict[int, list[Term]]:
    """By the index of their clause, the words that are neither ordinary nor surely denied."""
    found, names_follow = {}, False
    for index, clause in enumerate(clauses):
        words = _denials_of_the_normal(clause, said) if clause.has("cues") else []
        if index == len(clauses) - 1 and _lacks_an_organ(clause):
            words.append(clause.terms[0])
        for term in clause.terms:
            names_follow |= term.role == "call"
            if said.of[term] == UNSTATED or term in sizes or _is_ordinary(term) or (names_follow and not term.meanings):
                continue
            if said.of[term] != ABSENT or not _is_surely_denied(clauses[index : index + REACH]):
                words.append(term)
        if words:
            found[index] = words
    return found


def gist(clauses: list[TermGroup], said: Certainties) -> Gist:
    """Of a sentence that has no unexplained word."""
    terms = [term for clause in clauses for term in clause.terms]
    if any(_reassures(term, said) for term in terms):
        return Gist.NORMAL
    roles = {term.role for term in terms}
    is_same = "sameness" in roles or any(clause.has("cues", "present") for clause in clauses)
    if is_same and "call" not in roles:
        # "No change" may follow anything, where a stable silhouette is the usual words for a normal one.
        is_about_priors = any(term.has("cues", "no_priors") for term in terms)
        has_organ = any(term.is_thing and term.role == "anatomy" for term in terms)
        return Gist.ASIDE if is_about_priors or has_organ else Gist.UNCLEAR
    is_wordless = not any(term.word.isalpha() and set(term.word) != {"x"} for term in terms)
    is_conditional = any(term.word == "if" for term in terms)
    is_aside = is_wordless or is_conditional or terms[-1].word == ":" or bool(roles & {"examination", "call"})
    return Gist.ASIDE if is_aside else Gist.UNCLEAR


def _reassures(term: Term, said: Certainties) -> bool:
    if said.of[term] == UNSTATED:
        return False
    if said.of[term] == ABSENT:
        return not term.has("changes") and (term.is_thing or not term.role)
    is_bare_denial = term.cue("after") == ABSENT
    return term.role == "normal" or term.has("sizes", "normal") or term.has("findings") or is_bare_denial


def _is_ordinary(term: Term) -> bool:
    if term.is_thing or term.is_link or term.is_verb or not term.word.isalpha():
        return True  # A thing that is abnormal makes a statement of its own.
    if term.has("sizes"):
        return term.has("sizes", "normal")
    is_cue = term.cue("before") in (ABSENT, UNSTATED) or term.cue("after") == ABSENT or term.has("cues", "present")
    return bool(term.role) or is_cue or term.has("sides") or term.has("grammar", "place") or set(term.word) == {"x"}


def _is_surely_denied(ahead: list[TermGroup]) -> bool:
    """In "no pneumothorax, diffuse ARDS" the list may have ended. An "or" further on shows that it has not."""
    clause, *rest = ahead
    if clause.link not in ("comma", "and") or clause.has("cues") or clause.has("findings"):
        return True
    links = [later.link for later in rest]
    end = next((index for index, link in enumerate(links) if link not in LIST_LINKS), len(links))
    return clause.has("grammar", "examples") or not ALTERNATIVES.isdisjoint(links[:end])


def _lacks_an_organ(clause: TermGroup) -> bool:
    """For "absent right breast shadow" and "no lung markings in the apex"."""
    cue, *rest = clause.terms
    return cue.cue("before") == ABSENT and bool(rest) and all(map(_only_places_an_organ, rest))


def _only_places_an_organ(term: Term) -> bool:
    if term.has("findings") or term.has("other", "abnormal"):
        return False
    return term.role == "anatomy" or term.has("sides") or term.has("grammar", "place") or term.is_verb


def _denials_of_the_normal(clause: TermGroup, said: Certainties) -> list[Term]:
    """For "the trachea is not midline" and "the left heart border is not seen"."""
    for index, term in enumerate(clause.terms):
        if term.word in ("not", "no", "isn", "aren") and term.cue("before") == ABSENT:
            following = clause.terms[index + 1 : index + 3]
            if normal := [each for each in following if each.role == "normal" or each.has("sizes", "normal")]:
                return [] if following[0].is_thing or following[-1].has("findings") else normal
        subject = clause.terms[max(0, index - REACH) : index]
        is_unseen = (
            term.cue("after") == ABSENT and term.word != "negative" and subject and said.of[subject[0]] == ABSENT
        )
        if is_unseen and all(each.word != ":" and _only_places_an_organ(each) for each in subject):
            return [term]
    return []

"""The heart and the mediastinum, which are findings only by what is said of their size."""

from studies.labelers.rules.clauses import LIST_LINKS, TermGroup
from studies.labelers.rules.lexicon import REACH, Term


def size_words(clauses: list[TermGroup]) -> dict[Term, Term]:
    """For each organ whose size is given, the term that gives it."""
    sizes: dict[Term, Term] = {}
    for index, clause in enumerate(clauses):
        if not clause.has("sizes"):
            continue
        for position, term in enumerate(clause.terms):
            if "sizes" not in term.meanings:
                continue
            if noun := _noun_after(term, clause.terms[position + 1 : position + 6]):
                subjects = [noun, *_list_after(clauses[index + 1 : index + REACH])]
            elif not index and len(clause.terms) == 1:
                subjects = _shared_noun(clauses[1:REACH])
            else:
                subjects = _subjects_before(clauses[max(0, index - REACH) : index + 1], position)
            for subject in subjects:
                if "organs" in subject.meanings and (subject not in sizes or _is_vague(sizes[subject])):
                    sizes[subject] = term
    return sizes


def _is_vague(size: Term) -> bool:
    """It gives way to a later word: "borderline enlarged", "increased but still normal"."""
    return size.key("sizes") == "doubtful" or size.has("sizes", "at_limit") or "participles" in size.keys("changes")


def _noun_after(size: Term, terms: list[Term]) -> Term | None:
    """The heart in "enlarged heart" and in "enlargement of the heart"."""
    for term in terms:
        if term.is_thing:
            return term
        leads_away = "place" in term.keys("grammar") and "nouns" not in size.keys("changes")
        if term.is_verb or leads_away or term.key("cues") not in ("", "asserts"):
            break
    return None


def _shared_noun(clauses: list[TermGroup]) -> list[Term]:
    """The contours in "normal and stable mediastinal contours"."""
    if not clauses or clauses[0].link != "and" or clauses[0].terms[0].role != "sameness":
        return []
    return clauses[0].things[:1] + _list_after(clauses[1:])


def _list_after(clauses: list[TermGroup]) -> list[Term]:
    """The further items in "normal heart size and mediastinal contours"."""
    items = []
    for clause in clauses:
        if clause.link not in LIST_LINKS or clause.has_verb or clause.has("sizes") or clause.has("cues"):
            break
        items += clause.things[:1]
    return items


def _subjects_before(clauses: list[TermGroup], position: int) -> list[Term]:
    """Both organs in "heart and mediastinum are normal", and the heart in "the heart is stable but enlarged"."""
    *earlier, clause = clauses
    size, before = clause.terms[position], clause.terms[max(0, position - REACH) : position]
    noun_follows = any(map(_is_noun, clause.terms[position + 1 : position + 2]))
    if noun_follows and before and "opens" in before[-1].keys("cues"):
        return []  # "The heart is displaced by an enlarged stomach."
    subjects = [term for term in before if term.is_thing][-2:]
    between = before[before.index(subjects[0]) + 1 : before.index(subjects[-1])] if subjects else []
    if any(term.key("grammar") != "nor" for term in between):
        del subjects[0]
    if not subjects and not any(map(_is_noun, before)):
        if noun_follows or not earlier:
            return []
        clause = earlier.pop()
        subjects = clause.things[:1]
    if size.key("sizes") != "normal" and (clause.link != "and" or clause.has("grammar", "singular_verb")):
        return subjects
    while earlier and clause.link in LIST_LINKS:
        clause = earlier.pop()
        if clause.has_verb or clause.has("sizes") or clause.has("findings") or clause.has("cues"):
            break
        subjects += clause.things[-1:]
    return subjects


def _is_noun(term: Term) -> bool:
    """Or may be one, since no phrase covers it."""
    return not term.meanings.keys() - {"parts"} or "elsewhere" in term.meanings or "anatomy" in term.keys("grammar")

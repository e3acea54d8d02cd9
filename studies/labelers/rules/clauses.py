"""A sentence, cut at its commas and conjunctions."""

from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from studies.labelers.rules.captions import with_answers
from studies.labelers.rules.compounds import find_compounds
from studies.labelers.rules.lexicon import REACH, Term, term_at
from studies.reports.sentences import Span

ALTERNATIVES = frozenset({"or", "slash", "versus"})
LIST_LINKS = ALTERNATIVES | {"comma", "and"}


@dataclass(slots=True)
class TermGroup:
    """The terms between two links. It is often no more than one item of a list."""

    link: str
    """What joins it to the clause before."""
    start: int = 0
    end: int = 0
    """From one link to the next, so with the fillers and the space at its edges."""
    follows_comma: bool = False
    host: Term | None = None
    """The word that it explains, if it is part of a gloss in brackets."""
    terms: list[Term] = field(default_factory=list)
    things: list[Term] = field(default_factory=list)
    has_verb: bool = False
    _listed: set[tuple[str, str]] = field(default_factory=set)

    def add(self, term: Term) -> None:
        self.terms.append(term)
        self.has_verb |= term.is_verb
        self._listed |= term.meanings.listed
        if term.is_thing:
            self.things.append(term)

    def has(self, table: str, key: str = "") -> bool:
        """Whether a term of it is listed in this table of the phrase file, under this key or any."""
        return (table, key) in self._listed


def split_clauses(text: str, terms: list[Term], sentence: Span) -> list[TermGroup]:
    """Those of a gloss in brackets come last, so that the sentence around it reads as if it were not there."""
    terms = with_answers(terms) if any(term.has("grammar", "colon") for term in terms) else list(terms)
    for previous, term in pairwise(term for term in terms if term.word != "xxxx"):
        if term.word == "post" and (previous.cue("before") or previous.word in ("or", "and")):
            term.read_as()  # "No post-procedure pneumothorax" is one clause.
    find_compounds(terms)
    if any(term.key("grammar") in ("pronoun", "replaced", "persists", "neither") for term in terms):
        _resolve_pronouns(terms)
        _restore_elided(terms)
        _affirm_unchanged(terms)
    terms, glosses = _without_glosses(terms)
    clauses = _split(text, terms, sentence)
    for host, (opening, *inside, closing) in glosses:
        if gloss := _split(text, inside, (opening.end, closing.start)):
            gloss[0].link = "bracket"
            clauses += [replace(clause, host=host) for clause in gloss]
    return clauses


def _split(text: str, terms: list[Term], span: Span) -> list[TermGroup]:
    clauses, cue_in_brackets = [TermGroup("stop", *span)], False
    for term in terms:
        clause = clauses[-1]
        if not term.is_link:
            cue_in_brackets |= term.has("cues")
            if clause.terms and _starts_new_item(text, clause.terms[-1], term):
                clause.end = clause.terms[-1].end
                clauses.append(TermGroup("comma", clause.end, span[1]))
            clauses[-1].add(term)
            continue
        link = term.key("grammar")
        if link in ("opening", "closing"):
            link, cue_in_brackets = "stop" if link == "closing" and cue_in_brackets else "comma", False
        if clause.terms:
            clause.end = term.start
            clauses.append(TermGroup(link, term.end, span[1], follows_comma=term.word in (",", ";")))
        else:
            clause.start = term.end
            if clause.link != "stop" and link != "comma":
                clause.link = link  # In ", or" the word decides.
    return [clause for clause in clauses if clause.terms]


def _starts_new_item(text: str, previous: Term, term: Term) -> bool:
    """For lists without punctuation: "no pneumothorax small effusion", or one item a line."""
    if not previous.has("findings"):
        return False
    return term.is_grade or term.word[:1].isdigit() or (term.has("sides") and "\n" in text[previous.end : term.start])


def _without_glosses(terms: list[Term]) -> tuple[list[Term], list[tuple[Term, list[Term]]]]:
    """Takes out the brackets that explain a word, each with that word. "(mild)" and "(now resolved)" stay."""
    kept: list[Term] = []
    glosses, opened = [], 0
    for term in terms:
        kept.append(term)
        if term.word == "(":
            opened = len(kept) - 1
        elif term.word == ")" and opened:
            bracket, before = kept[opened:], kept[max(0, opened - REACH) : opened]
            words = list(takewhile(lambda word: not word.is_link, reversed(before)))
            if words and _is_gloss(bracket[1:-1]):
                host = next((word for word in words if word.is_thing or word.has("sizes")), words[0])
                glosses.append((host, _in_lay_words(host, bracket)))
                del kept[opened:]
            opened = 0
    return kept, glosses


def _is_gloss(terms: list[Term]) -> bool:
    if any(term.is_thing for term in terms) or (len(terms) > 4 and not any(term.has("sides") for term in terms)):
        return True
    return not any(
        term.is_grade or term.has("sides") or term.has("sizes") or term.cue("after") or term.word[:1].isdigit()
        for term in terms
    )


def _in_lay_words(host: Term, bracket: list[Term]) -> list[Term]:
    """To a patient a pneumothorax is a "collapsed lung", which is no atelectasis."""
    for term in bracket if host.has("findings", "pneumothorax") else []:
        if term.word.startswith("collapse"):
            term.meanings = host.meanings
    return bracket


def _resolve_pronouns(terms: list[Term]) -> None:
    """In "no effusion on the right, but a small one on the left", the "one" is an effusion."""
    named: Term | None = None
    has_stopped = False
    for previous, term in pairwise([term_at(0), *terms]):
        if term.is_thing:
            named, has_stopped = term, False
        is_device = bool(named and named.has("findings", "support_devices"))
        has_stopped |= term.key("grammar") == "stop" or (is_device and term.is_link)
        is_another = previous.is_grade or previous.has("sides") or (is_device and previous.has("cues"))
        if named and has_stopped and (term.has("grammar", "pronoun") and is_another):
            term.meanings = named.meanings
        elif named and is_device and term.has("grammar", "replaced"):
            term.read_as(findings=("support_devices",), parts=("anew",))


def _restore_elided(terms: list[Term]) -> None:
    """In "the left effusion has resolved, while the right persists", "the right" is an effusion."""
    verb = next((index for index in range(len(terms))[-3:] if terms[index].has("grammar", "persists")), 0)
    named = next((term for term in reversed(terms[max(0, verb - REACH) : verb]) if term.is_thing), None)
    if named and verb > 2 and all(term.role == "placement" or term.has("cues") for term in terms[verb + 1 :]):
        link, side = terms[verb - 2 : verb]
        if link.is_link and (side.has("sides") or side.word in ("other", "one", "another")) and not side.is_thing:
            terms.insert(verb, Term(side.start, side.end, named.meanings))


def _affirm_unchanged(terms: list[Term]) -> None:
    """In "neither the effusion nor the edema has changed" the change is denied, and both are there."""
    for index, term in enumerate(terms):
        if term.key("grammar") != "neither" or (index and not terms[index - 1].is_link):
            continue
        words = list(takewhile(lambda word: not word.is_link, terms[index + 1 : index + 2 * REACH]))
        if _denies_change(words):
            term.read_as(cues=("present",))
            for word in words:
                if word.key("grammar") == "nor":
                    word.read_as(grammar=("and",))
                elif "resolution" in word.keys("cues"):
                    word.read_as()


def _denies_change(words: list[Term]) -> bool:
    """Not in "neither lung has increased opacity", nor in "neither the aorta nor the heart is enlarged"."""
    position = next((index for index, word in enumerate(words[:-1]) if word.is_verb), None)
    if position is None:
        return False
    verb, change, *rest = words[position:]
    is_size = "sizes" in change.meanings and any("organs" in word.meanings for word in words)
    is_change = "participles" in change.keys("changes") or "resolution" in change.keys("cues")
    is_change &= "auxiliary" in verb.keys("grammar")
    return is_change and not is_size and not any(word.is_thing for word in rest)

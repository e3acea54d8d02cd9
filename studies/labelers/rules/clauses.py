"""A sentence, cut at its commas and conjunctions."""

from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from studies.findings import BUILT_IN
from studies.labelers.rules.lexicon import NOTHING, Term
from studies.reports.sentences import Span

REACH = 16
"""No rule looks further than this many clauses or terms, which keeps the time linear in a sentence's length."""

ALTERNATIVES = frozenset({"or", "slash", "versus"})
LIST_LINKS = ALTERNATIVES | {"comma", "and"}
LINKS = LIST_LINKS | {"stop", "there", "with", "which"}
_IN_ANY_ORGAN = frozenset({"pleural_effusion", "edema", "atelectasis", "lung_lesion", "pneumonia"})


@dataclass(slots=True)
class Clause:
    """The terms between two links. It is often no more than one item of a list."""

    link: str
    """What joins it to the clause before."""
    start: int = 0
    end: int = 0
    """From one link to the next, so with the fillers and the space at its edges."""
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


def split_clauses(text: str, terms: list[Term], sentence: Span) -> list[Clause]:
    _disown_other_organs(terms)
    _resolve_pronouns(terms)
    _restore_elided(terms)
    _affirm_unchanged(terms)
    clauses, cue_in_brackets = [Clause("stop", *sentence)], False
    for term in _without_caption(terms):
        clause, link = clauses[-1], term.key("grammar")
        if link in ("opening", "closing"):
            link, cue_in_brackets = "stop" if link == "closing" and cue_in_brackets else "comma", False
        if link not in LINKS:
            cue_in_brackets |= "cues" in term.meanings
            if clause.terms and _starts_new_item(text, clause.terms[-1], term):
                clause.end = clause.terms[-1].end
                clauses.append(Clause("comma", clause.end, sentence[1]))
            clauses[-1].add(term)
        elif clause.terms:
            clause.end = term.start
            clauses.append(Clause(link, term.end, sentence[1]))
        else:
            clause.start = term.end
            if clause.link != "stop" and link != "comma":
                clause.link = link  # In ", or" the word decides.
    return [clause for clause in clauses if clause.terms]


def _starts_new_item(text: str, previous: Term, term: Term) -> bool:
    """For lists without punctuation: "no pneumothorax small effusion", or one item a line."""
    if "findings" not in previous.meanings:
        return False
    return term.is_grade or ("sides" in term.meanings and "\n" in text[previous.end : term.start])


def _without_caption(terms: list[Term]) -> list[Term]:
    """A form's "Effusion: no effusion is seen" names the finding once without stating it."""
    colon = next((index for index, term in enumerate(terms[:6]) if term.key("grammar") == "colon"), 0)
    named_again = {term.key("findings") for term in terms[colon:]} - {""}
    return terms[colon + 1 :] if any(term.key("findings") in named_again for term in terms[:colon]) else terms


def _disown_other_organs(terms: list[Term]) -> None:
    """Neither "knee effusion" nor "effusion in the left knee" is a finding of the chest."""
    for index, term in enumerate(terms):
        if term.key("findings") not in _IN_ANY_ORGAN or term.key("elsewhere") == "never":
            continue
        sites = terms[max(0, index - 1) : index]
        after = terms[index + 1 : index + 7]
        if after and "inside" in after[0].keys("grammar"):
            sites += [later for later in after[1:] if later.meanings.keys() - {"sides"}][:1]
        if any(site.key("elsewhere") == "sites" for site in sites):
            own = tuple(finding for finding in term.keys("findings") if finding not in BUILT_IN)
            term.read_as(findings=own) if own else term.read_as(other=("abnormal",))


def _resolve_pronouns(terms: list[Term]) -> None:
    """In "no effusion on the right, but a small one on the left", the "one" is an effusion."""
    named: Term | None = None
    has_stopped = False
    for previous, term in pairwise([Term(0, 0, NOTHING), *terms]):
        if term.is_thing:
            named, has_stopped = term, False
        has_stopped |= term.key("grammar") == "stop"
        if named and has_stopped and term.key("grammar") == "pronoun" and (previous.is_grade or previous.key("sides")):
            term.meanings = named.meanings


def _restore_elided(terms: list[Term]) -> None:
    """In "the left effusion has resolved, while the right persists", "the right" is an effusion."""
    named = next((term for term in reversed(terms[-REACH:]) if term.is_thing), None)
    if named and named in terms[:-3]:
        link, side, verb = terms[-3:]
        if link.key("grammar") == "stop" and side.key("sides") and "persists" in verb.keys("grammar"):
            terms.insert(-1, Term(side.end, side.end, named.meanings))


def _affirm_unchanged(terms: list[Term]) -> None:
    """In "neither the effusion nor the edema has changed" the change is denied, and both are there."""
    for index, term in enumerate(terms):
        if term.key("grammar") != "neither" or (index and terms[index - 1].key("grammar") not in LINKS):
            continue
        words = list(takewhile(lambda word: word.key("grammar") not in LINKS, terms[index + 1 : index + 2 * REACH]))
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

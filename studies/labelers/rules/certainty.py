"""How far a negation or a hedge reaches."""

from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from studies.labelers.rules.captions import Lead, lead_of
from studies.labelers.rules.clauses import ALTERNATIVES, LIST_LINKS, TermGroup
from studies.labelers.rules.landmarks import landmarks
from studies.labelers.rules.lexicon import ABSENT, PRESENT, REACH, STRENGTH, UNCERTAIN, UNSTATED, Term


@dataclass(slots=True)
class Certainties:
    """What a sentence says of each of its terms, and by which words."""

    of: dict[Term, str] = field(default_factory=dict)
    cues: dict[Term, tuple[Term, ...]] = field(default_factory=dict)
    landmarks: set[Term] = field(default_factory=set)

    def apply(self, certainty: str, words: tuple[Term, ...], terms: list[Term]) -> None:
        """A cue passes over what the sentence takes for granted. Only a denial reaches "the effusion"."""
        for term in terms:
            if term not in self.landmarks:
                self.of[term] = _stronger(self.of.get(term, PRESENT), certainty)
                self.cues[term] = (*self.cues.get(term, ())[-REACH:], *words)


@dataclass(slots=True)
class _Scope:
    """The cue in force, and what has been read since it."""

    cue: str = PRESENT
    words: tuple[Term, ...] = ()
    items: int = 0
    is_affirmed: bool = False
    """After "no change in", an "or" joins things that are both there."""
    gives_examples: bool = False
    is_supposed: bool = False
    """Whether the words go on to say what the denied thing would be like."""
    had_or: bool = False
    had_verb: bool = False

    def is_a(self, cue: str) -> bool:
        return bool(self.words) and self.words[-1].has("cues", cue)


def certainties(clauses: list[TermGroup], lead: Lead | None = None) -> Certainties:
    """`lead` is the cue of the list that this sentence is an item of."""
    said = Certainties()
    if not (lead or any(clause.has("cues") or clause.link in ("or", "versus") for clause in clauses)):
        said.of = {term: PRESENT for clause in clauses for term in clause.terms}
        said.cues = dict.fromkeys(said.of, ())
    else:
        said.landmarks, definite = landmarks(clauses)
        for choices in _read_forwards(clauses, said, definite):
            if all(said.of[term] in (PRESENT, UNCERTAIN) for term in choices):
                said.apply(UNCERTAIN, (), [term for term in choices if not (_is_device(term) or term in definite)])
        _lead_lists(clauses, said, lead, definite)
    for clause in clauses:
        if clause.has("findings", "support_devices"):
            _settle_devices(clause, said)
    return said


def _read_forwards(clauses: list[TermGroup], said: Certainties, definite: set[Term]) -> list[list[Term]]:
    """Returns the groups of terms that an "or" leaves open."""
    alternatives = []
    scope, denied_before = _Scope(), False
    for index, clause in enumerate(clauses):
        earlier = clauses[max(0, index - REACH) : index]
        glosses = clause.host and (clause.link == "bracket" or said.of[clause.host] != PRESENT)
        if glosses or (index and _gives_examples(clause)):
            scope = _inherited(clause, clause.host or (earlier[-1].things or earlier[-1].terms)[-1], scope, said)
        elif scope.cue != PRESENT and not _continues(scope, clauses[index : index + REACH]):
            scope = _Scope()
        if index and clause.link in ("or", "versus") and not (scope.is_affirmed and clause.link == "or"):
            alternatives.append(_choices(earlier, clause))
        scope.is_affirmed &= clause.link in LIST_LINKS
        scope.had_or |= clause.link == "or" and scope.items > 0
        denied_before &= clause.link in LIST_LINKS or clause.link == "which"
        for position, term in enumerate(clause.terms):
            is_granted = term in said.landmarks or (term in definite and scope.cue != ABSENT)
            said.of.setdefault(term, PRESENT if is_granted else scope.cue)
            said.cues.setdefault(term, () if is_granted else scope.words)
            if term.is_thing:
                scope.items += not is_granted
            elif term.is_verb:
                scope.had_verb = scope.items > 0
            elif term.has("grammar", "examples"):
                scope.gives_examples, scope.had_verb = True, False
            elif _affirms(clause.terms[position : position + 4]):
                scope = _Scope(is_affirmed=True)
            elif not term.has("cues"):
                continue
            elif cue := _cue_on_what_precedes(clause, position):
                subject = _subject(cue, [*earlier, clause], position, said)
                said.apply(cue, (term,), [each for each in subject if _can_be_said(term, cue, each, definite)])
            elif term.has("cues", "would_suggest"):
                scope = _Scope(ABSENT if denied_before else UNCERTAIN, (term,))
            elif cue := term.cue("before"):
                scope = _Scope(_stronger(scope.cue, cue), (*scope.words[-REACH:], term))
            denied_before |= term.cue("before") == ABSENT or term.has("cues", "present")
        scope.is_supposed = scope.cue == ABSENT and _supposes(clause)
    return alternatives


def _can_be_said(word: Term, cue: str, subject: Term, definite: set[Term]) -> bool:
    """There is an effusion in "the effusion is hard to assess", and a tube in "the tube was retracted"."""
    if word.has("cues", "retraction"):
        return not (_is_device(subject) and word.word in ("is", "was"))
    return not (cue == UNSTATED and subject in definite and subject.has("findings"))


def _is_device(term: Term) -> bool:
    return term.has("findings", "support_devices")


def _stronger(one: str, other: str) -> str:
    return max(one, other, key=STRENGTH.index)


def _supposes(clause: TermGroup) -> bool:
    is_usual = any(term.word in ("would", "usually", "typically", "expected", "normally") for term in clause.terms)
    return (clause.link == "which" or is_usual) and not clause.terms[-1].is_thing


def _gives_examples(clause: TermGroup) -> bool:
    return clause.link == "comma" and clause.terms[0].has("grammar", "examples") and not clause.has_verb


def _inherited(clause: TermGroup, host: Term, scope: _Scope, said: Certainties) -> _Scope:
    """A gloss in brackets and a list of examples are as certain as what they explain."""
    is_statement = clause.has("cues", "asserts") or (clause.has("sides") and bool(clause.has_verb or _grades(clause)))
    if clause.host and is_statement and said.of[host] == ABSENT and not clause.has("grammar", "examples"):
        return _Scope()
    if not clause.host and scope.cue != PRESENT:
        return _Scope(scope.cue, scope.words, gives_examples=True)
    return _Scope(said.of[host], said.cues[host], gives_examples=True)


def _affirms(terms: list[Term]) -> bool:
    """In "no increase in the effusion" the change is denied, and the effusion is there."""
    term, *following = terms
    if term.has("cues", "present"):
        return True
    is_change = term.has("changes", "nouns") and following and following[0].has("grammar", "inside")
    return bool(is_change) and not (term.has("sizes") and any(each.has("organs") for each in following))


def _cue_on_what_precedes(clause: TermGroup, position: int) -> str:
    term, following = clause.terms[position], clause.terms[position + 1 : position + 2]
    if term.has("cues", "exclusion"):
        is_negated = any(each.cue("before") == ABSENT for each in clause.terms[max(0, position - 5) : position])
        return UNCERTAIN if is_negated else ABSENT
    if term.cue("before") and following:
        is_copula = term.word == "not" and position and clause.terms[position - 1].is_verb  # "Is not in the stomach"
        return term.cue("after") if following[0].has("grammar", "place") and not is_copula else ""
    return term.cue("after")


def _continues(scope: _Scope, ahead: list[TermGroup]) -> bool:
    """Whether the first of these clauses is one more item of the list that a cue governs."""
    clause = ahead[0]
    if clause.link == "which" and scope.cue == ABSENT:
        # "No opacity that is typical of pneumonia", but not "no air bronchograms, which suggests atelectasis".
        return not scope.is_a("resolution") and (not clause.follows_comma or clause.terms[0].word == "would")
    if clause.link == "with":
        return scope.is_supposed and not clause.follows_comma  # "No opacity as would be seen with pneumonia"
    if clause.link in ("there", "which"):
        return scope.cue != ABSENT and not scope.items  # "If there is ...", "possible that ..."
    if clause.link not in LIST_LINKS:
        return False
    if scope.is_a("removal") and clause.things and not clause.has("findings", "support_devices"):
        return False
    if clause.link in ALTERNATIVES or (scope.gives_examples and not clause.has_verb and not clause.has("sides")):
        return not clause.has("cues", "asserts") or clause.link in ALTERNATIVES
    if scope.had_verb or clause.has("cues", "asserts") or clause.has("sizes", "normal"):
        return False
    if scope.is_a("resolution") and clause.link == "and":
        return not (clause.has_verb or clause.has("cues"))
    if "mild" in _grades(clause) and (scope.cue == ABSENT or clause.link == "comma"):
        return False  # Nobody denies a small effusion in passing, as they do a large one.
    rest = takewhile(lambda pair: pair[1].link in LIST_LINKS and not pair[0].has_verb, pairwise(ahead))
    return any(later.link == "or" for _, later in rest) or not _reads_as_statement(scope, clause)


def _reads_as_statement(scope: _Scope, clause: TermGroup) -> bool:
    """A denied item is bare. What comes with a verb, a hedge, an article or details of its own is stated."""
    grades, sided = _grades(clause), clause.has("sides")
    if clause.terms[0].cue("before") or clause.has("cues", "uncertain_after") or clause.has("cues", "opens"):
        return True
    if clause.has("organs") and clause.has("changes", "participles"):
        return True
    if clause.terms[0].word[:1].isdigit() and clause.has("findings"):
        return True  # Nobody measures what is not there.
    if clause.has("findings", "support_devices") and any(term.role == "placement" for term in clause.terms[1:]):
        return not scope.is_a("removal")
    if clause.has_verb:
        return scope.items == 1 or scope.had_or or bool(grades) or sided or clause.has("organs")
    if scope.cue != ABSENT and clause.link == "and":
        return bool(grades)
    return (
        "moderate" in grades or clause.has("grades", "severe") or (sided and (bool(grades) or clause.link == "comma"))
    )


def _grades(clause: TermGroup) -> set[str]:
    return {key for term in clause.terms if term.is_grade for keys in term.meanings.values() for key in keys}


def _subject(cue: str, clauses: list[TermGroup], position: int, said: Certainties) -> list[Term]:
    """What a cue such as "has resolved" is said of, which may be a list."""
    *earlier, clause = clauses
    is_removal = clause.terms[position].has("cues", "removal")
    subject = clause.terms[max(0, position - 2 * REACH) : position]
    if is_removal and (devices := [term for term in subject if _is_device(term)]):
        others = [index for index, term in enumerate(subject) if term.has("findings") and term not in devices]
        if others:  # "Pneumothorax since chest tube removal"
            said.landmarks -= set(devices)
            return devices
    things = [term for term in subject if term.is_thing and term not in said.landmarks]
    singular = any(term.key("grammar") == "singular_verb" for term in subject)
    if cue == UNCERTAIN and len(things) > 1:
        subject, earlier = subject[subject.index(things[-2]) + 1 :], []
    if not things:
        has_own_subject = not all(term.meanings for term in subject) or any(term.is_thing for term in subject)
        is_plural = clause.link == "and" and clause.has("grammar", "verb") and not singular and cue == ABSENT
        if has_own_subject and not (is_plural and clause.terms[position].has("cues", "resolution")):
            return subject
        if clause.has("sides") and not has_own_subject:  # "Small on the left, none on the right."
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
        if is_removal and previous.things and not previous.has("findings", "support_devices"):
            break
        subject, clause = subject + previous.terms[:REACH], previous
    return subject


def _choices(earlier: list[TermGroup], last: TermGroup) -> list[Term]:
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
    *before, first = earlier
    if before and first.link == "comma" and first.terms == first.things and _ends_in_a_diagnosis(before[-1]):
        return before[-1].things[-1:] + choices  # "Atelectasis, infiltrate or effusion"
    return choices


def _ends_in_a_diagnosis(clause: TermGroup) -> bool:
    """An opacity or an effusion is seen, whatever follows it. Atelectasis is one more reading of a shadow."""
    return clause.terms[-1].key("findings") in ("atelectasis", "pneumonia") and not _grades(clause)


def _lead_lists(clauses: list[TermGroup], said: Certainties, lead: Lead | None, definite: set[Term]) -> None:
    """Hands a lead-in's cue to its items: those of this sentence, or those after a colon within it."""
    read: list[Term] = []
    for clause in clauses:
        items = clause.terms
        if clause.has("grammar", "colon") and not lead:
            colon = next(index for index, term in enumerate(items) if term.has("grammar", "colon"))
            lead, items = lead_of(read[-REACH:] + items[:colon]), items[colon + 1 :]
        elif lead and read and clause.link in ("stop", "there") and not clause.follows_comma:
            lead = lead if lead.certainty != ABSENT else None
        read += clause.terms
        if lead and not (lead.certainty == ABSENT and any(map(_asserts, items))):
            said.apply(*lead, [term for term in items if lead.certainty == ABSENT or term not in definite])


def _asserts(term: Term) -> bool:
    return (term.is_verb and not term.has("grammar", "colon")) or term.has("cues", "asserts")


def _settle_devices(clause: TermGroup, said: Certainties) -> None:
    """In "extubated" a device has gone, and "no misplaced tube" leaves open whether there is a tube."""
    for index, term in enumerate(clause.things):
        if term.has("parts", "anew"):
            said.of[term] = PRESENT
            has_successor = any(map(_is_device, clause.things[index + 1 : index + REACH]))
            if term.word in ("replaced", "exchanged") and has_successor:
                said.of.update(dict.fromkeys(filter(_is_device, clause.things[max(0, index - REACH) : index]), ABSENT))
        elif term.has("parts", "gone"):
            said.of[term] = {PRESENT: ABSENT, ABSENT: PRESENT}.get(said.of[term], said.of[term])
        elif index and clause.things[index - 1].has("findings", "misplaced_device") and said.of[term] == ABSENT:
            said.of[term] = UNSTATED

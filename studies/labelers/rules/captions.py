"""What a colon does. Before it stands a caption ("Effusion: none") or a list's lead-in ("Not seen: effusion")."""

from itertools import takewhile
from typing import NamedTuple

from studies.labelers.rules.lexicon import ABSENT, REACH, STRENGTH, UNCERTAIN, Term, term_at

_LONGEST_CAPTION = 12
_DASHES = ("-", "–", "—")


class Lead(NamedTuple):
    """The denial or hedge that a lead-in hands to its list."""

    certainty: str
    words: tuple[Term, ...]


def lead_of(terms: list[Term]) -> Lead | None:
    """The cue among the last words before a colon, if they leave open what it is about."""
    tail = list(takewhile(lambda term: not _closes_lead(term), reversed(terms[-REACH:])))
    cues = [term for term in tail if term.cue("before") or term.cue("after") or term.has("cues", "exclusion")]
    if not cues or tail[0].role == "anatomy" or any(map(_speaks_of_something_else, tail)):
        return None
    certainty = max((cue.cue("before") or cue.cue("after") or ABSENT for cue in cues), key=STRENGTH.index)
    announces = any(term.has("grammar", "examples") or term.word in ("following", "these") for term in tail)
    is_open = announces or tail[0] in cues or tail[0].word in ("of", "for")
    if certainty == ABSENT and cues[0].word in ("no", "without", "nothing") and not is_open:
        return None  # "No acute findings:" is complete.
    return Lead(certainty, tuple(cues))


def _closes_lead(term: Term) -> bool:
    return term.has("findings") or term.has("organs") or term.key("grammar") in ("stop", "colon")


def _speaks_of_something_else(term: Term) -> bool:
    return term.has("cues", "present") or term.has("changes", "nouns") or term.has("sizes")


def named_in(terms: list[Term]) -> set[str]:
    """The findings that these words speak of. An organ counts where its size is given."""
    named = {finding for term in terms for finding in term.keys("findings")}
    if any(term.has("sizes") for term in terms):
        named |= {term.key("organs") for term in terms} - {""}
    return named | {"cardiomegaly", "enlarged_cardiomediastinum"} if "either" in named else named


def without_caption(terms: list[Term], later: list[Term]) -> list[Term]:
    """A form's "Effusion: no effusion is seen" names the finding once without stating it. So does an empty heading."""
    marks = (index for index, term in enumerate(terms[:_LONGEST_CAPTION]) if _is_colon(term) or term.word in _DASHES)
    end = next(marks, 0)
    caption, body = terms[:end], terms[end + 1 :]
    named = named_in(caption)
    is_question = terms[end].word == "?"
    if not named or not (is_question or _is_heading(caption)):
        return terms
    is_prose = len(body) > 2 and any(term.is_verb for term in body)
    is_repeated = named & named_in(body) or (is_prose and _is_bare(caption) and named & named_in(later))
    return body if is_repeated or (not body and _is_bare(caption)) else terms


def with_answers(terms: list[Term]) -> list[Term]:
    """Turns "Effusion: the angles are sharp" into "Effusion: absent; the angles are sharp"."""
    answered: list[Term] = []
    for index, term in enumerate(terms):
        answered.append(term)
        if not _is_colon(term):
            continue
        caption = list(takewhile(lambda word: not word.is_link, reversed(terms[max(0, index - REACH) : index])))
        if not named_in(caption) or not (term.word == "?" or (_is_heading(caption) and _is_bare(caption))):
            continue
        if not (answer := _answer(terms[index + 1 : index + REACH], caption)):
            continue
        certainty, word = answer
        if certainty == ABSENT and (normal := next((each for each in caption if each.has("sizes", "normal")), None)):
            normal.read_as(sizes=("enlarged",))  # "Is the heart normal in size? No."
        else:
            answered.append(term_at(word.start, word.end, cues=(f"{certainty}_after",)))
        answered.append(term_at(term.end, grammar=("stop",)))
    return answered


def _answer(body: list[Term], caption: list[Term]) -> tuple[str, Term] | None:
    """What the first clause after a caption says of it, unless that is "present" or the usual rules can tell."""
    is_device = "support_devices" in named_in(caption)
    for index, term in enumerate(body):
        if _affirms(term):
            break
        if certainty := term.cue("before") or term.cue("after") or (not index and term.cue("answer")):
            rest = body[index + 1 :]
            if certainty == UNCERTAIN and named_in(rest):
                break  # "Opacity: likely atelectasis"
            is_sided = any(word.has("sides") for word in body) and term.cue("after")
            return None if is_sided and not (rest and rest[0].is_thing) else (certainty, term)
        if (term.role == "normal" or term.has("sizes", "normal")) and not is_device:
            return ABSENT, term
    else:
        if not is_device and len(body) > 3 and body[0].role == "anatomy" and all(map(_is_plain, body)):
            return ABSENT, body[0]  # "Pneumothorax: lung markings extend to the chest wall."
    return None


def _is_plain(term: Term) -> bool:
    return bool(term.role) and not term.has("sides")


def _affirms(term: Term) -> bool:
    is_abnormal = term.has("findings") or term.has("other", "abnormal") or term.has("sizes", "enlarged")
    ends = term.is_link and term.key("grammar") not in ("there", "and")
    return is_abnormal or ends or term.is_grade or term.word == "yes" or term.has("cues", "present")


def _is_colon(term: Term) -> bool:
    return term.has("grammar", "colon")


def _is_heading(caption: list[Term]) -> bool:
    return not any(term.is_verb or term.cue("before") or term.cue("after") for term in caption)


def _is_bare(caption: list[Term]) -> bool:
    """One with details, as in "right upper lobe mass: no cavitation", states its finding."""
    return not any(term.has("sides") or term.is_grade or term.word[:1].isdigit() for term in caption)

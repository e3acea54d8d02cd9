"""Cutting a sentence back to its sound words, where a placeholder or an edit has left a hole in its grammar."""

import re
from collections.abc import Iterator

from studies.findings import Vocabulary
from studies.reports.cleaning.meaning import findings_in, is_in_doubt, stated_in, with_hedges
from studies.reports.cleaning.remnants import (
    BLANK,
    FUNCTION_WORD,
    GAP,
    MEASUREMENT,
    PREPOSITION,
    VERB,
    Fragment,
    clauses_of,
    describes_the_chest,
    names_a_finding,
    sentence_of,
)

ADVICE = re.compile(
    rf"^(?:however,? )?(?:if\b|{BLANK} is recommended)|"
    r"\b(?:recommend\w*|consider|follow[- ]?up|further (?:eval|charac)\w+|would be|benefit|correlat\w+)\b",
    re.I,
)
_END = r"(?= ?$|[,;)])"
_BROKEN = re.compile(
    rf"\b(?:an?|the)(?:{_END}|(?= (?:(?!overlying|above|below|near){FUNCTION_WORD}|the\b)))|"
    rf"\b(?:of|in|at|to|for|from|with|by|than|versus)(?:{_END}|(?= (?:of|in|at|for|from|with|and|or|is|are|the$)\b))|"
    rf"\b(?:is|are|has|have|be)(?: not| \w+ly)?(?:{_END}|(?= (?:than|to be|and)\b))|\b(?:of|at|in) this{_END}",
    re.I,
)
"""Ends where a word is missing."""
_GOVERNOR = (
    r"(?:(?:which |and )?(?:is |are )?(?:(?:better |best )?(?:visualized|seen|noted|appreciated|demonstrated)|"
    r"compatible|consistent|due|related|secondary|adjacent|similar|concerning|compared|in the setting) )?"
)
_PHRASE = re.compile(
    rf",? {_GOVERNOR}(?:{PREPOSITION}|with|suggesting|versus|or|and|which)"
    rf"(?: (?!{FUNCTION_WORD})[\w'-]+){{0,4}} {BLANK}"
    rf"(?: (?!{FUNCTION_WORD})[\w'{BLANK}-]+)*(?: of (?:the )?(?:[\w{BLANK}]+ ?){{1,3}}?(?=$|[,;])| otherwise[\w ]+$)?",
    re.I,
)
_LOST_NOUN = re.compile(
    rf"\b((?:the|left|right|small|large|\w{{3,}}(?:[^e]al|ic|ar|ous)) ){BLANK}(?=$|[,;]| (?!of){FUNCTION_WORD})", re.I
)
_LOST_OBJECT = re.compile(rf" {PREPOSITION} {BLANK}(?=$|[,;]| {FUNCTION_WORD})", re.I)
_CONDITION = re.compile(rf"\W*(?:{BLANK} )?(?:given|in view of)\b", re.I)
_PHRASE_START = re.compile(rf" (?={FUNCTION_WORD})", re.I)
_LOOSE_START = re.compile(rf"^(?:{FUNCTION_WORD} ?)+", re.I)
_LOOSE_END = re.compile(
    rf"(?: (?:{FUNCTION_WORD}|due|related|secondary|suggestive|concerning|suspicious|not|\w+ly|{GAP}))+$", re.I
)


def with_damage_marked(edited: str, original: str) -> str:
    """With a blank wherever a word is missing now. The author's own slips are left alone."""

    def marked(broken: re.Match[str]) -> str:
        found = re.match(r" \w+|[,;)]", edited[broken.end() :])
        following = found[0] if found else ""
        pair = re.escape(broken[0] + following) + (r"\b" if following[1:] else "" if following else "$")
        return broken[0] if re.search(rf"\b{pair}", original, re.I) else f"{broken[0]} {BLANK}"

    return _BROKEN.sub(marked, edited)


def without_damage(sentence: str, vocabulary: Vocabulary) -> str:
    """Less the phrases that hold a blank, as far as that costs no finding. Failing that, less the blanks alone."""
    if BLANK not in sentence:
        return sentence
    said = findings_in(sentence, vocabulary)
    shorter = (with_hedges(each, sentence, vocabulary) for each in _shorter(sentence, vocabulary))
    # Of a finding that the rules have no name for, the hedge may be all that they can see.
    may_go = not (is_in_doubt(sentence, vocabulary) and describes_the_chest(sentence, vocabulary))
    faithful = (each for each in shorter if findings_in(each, vocabulary) == said and (each or may_go))
    return next(faithful, _without_blanks(sentence))


def _without_blanks(words: str) -> str:
    """An adjective needs some noun, and a preposition goes with the one that it lost."""
    return _LOST_OBJECT.sub("", _LOST_NOUN.sub(r"\1structure", words)).replace(BLANK, GAP)


def _shorter(sentence: str, vocabulary: Vocabulary) -> Iterator[str]:
    clauses = clauses_of(sentence)
    for clause in clauses:  # Advice is no use without the examination that it asks for.
        is_advice = BLANK in clause.words and bool(ADVICE.search(clause.words))
        clause.is_dropped = is_advice and not stated_in(clause.words, vocabulary)
    if clauses[0].is_dropped:
        yield ""
    sentence = sentence_of(clauses) or sentence
    for words in (_PHRASE.sub(_cut_phrase, sentence), sentence):
        clauses = clauses_of(words)
        for index, clause in enumerate(clauses):
            if BLANK not in clause.words:
                continue
            had_verb, clause.words = clause.has_verb, _sound_words(clause.words, vocabulary)
            clause.is_dropped = not clause.words
            if clause.is_dropped and index and _CONDITION.match(clauses[index - 1].words):
                clauses[index - 1].is_dropped = True
            for following in clauses[index + 1 : index + 2]:
                if had_verb and clause.words and not clause.has_verb and following.link == "but":
                    following.joint = " "  # Its predicate takes the place of the lost one.
            if clause.is_dropped and had_verb and not any(each.has_verb for each in clauses[:index]):
                for subject in clauses[:index]:
                    subject.is_dropped = subject.is_dropped or not names_a_finding(subject.words, vocabulary)
        rest = sentence_of(clauses)
        yield rest if not clauses[0].is_dropped or _can_stand(rest, vocabulary) or Fragment("", rest).has_verb else ""


def _cut_phrase(phrase: re.Match[str]) -> str:
    """A phrase that a verb leads into cannot go alone: "the tip is at the XXXX"."""
    is_needed = re.search(rf"\b(?:{VERB}|be|represent\w*)$", phrase.string[: phrase.start()], re.I)
    is_subject = re.match(r",? (?:and|or)\b", phrase[0], re.I) and re.match(rf" {VERB}", phrase.string[phrase.end() :])
    return phrase[0] if is_needed or is_subject else f" {GAP}"


def _sound_words(clause: str, vocabulary: Vocabulary) -> str:
    """What stands before the damage, and each phrase after it that names a finding, with what follows that."""
    runs: list[list[str]] = [[]]
    for phrase in _PHRASE_START.split(clause):
        is_intact = len(runs) == 1 or bool(runs[-1])
        if is_intact and (BLANK not in phrase or _is_worth_keeping(phrase, vocabulary)):
            runs[-1].append(_without_blanks(phrase))
        elif _is_worth_keeping(phrase, vocabulary):
            runs[-1].append(_without_blanks(_LOOSE_START.sub("", phrase)))
        elif is_intact:
            runs.append([])
    kept = []
    for run in map(" ".join, runs):
        words = _LOOSE_END.sub("", run)
        had_verb = Fragment("", run).has_verb or clause in (f"{run} is {BLANK}", f"{run} are {BLANK}")
        has_lost_verb = had_verb and not Fragment("", words).has_verb
        says_something = stated_in(words, vocabulary) or re.search(MEASUREMENT, words, re.I)
        if _can_stand(words, vocabulary) and (says_something or not has_lost_verb):
            kept.append(words)
    return ", ".join(kept)


def _can_stand(words: str, vocabulary: Vocabulary) -> bool:
    return describes_the_chest(words, vocabulary) and not Fragment("", words).is_empty


def _is_worth_keeping(phrase: str, vocabulary: Vocabulary) -> bool:
    phrase = re.sub(rf"\S+ {BLANK}$", "", phrase)  # "Cardiac XXXX" is not the heart.
    return names_a_finding(phrase, vocabulary) or bool(re.search(MEASUREMENT, phrase, re.I))

"""The one function that takes identifiers out of text, whichever route the text came by."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from studies.datasets.pseudonyms import trait_digest
from studies.labelers.rules.lexicon import current_lexicon
from studies.patients.identifiers import TITLES, WORD, folded, name_words
from studies.patients.patterns import IMPERSONAL, NOT_MEASURED
from studies.patients.person import Person, number_digest

MARK = "___"
LONGEST_NAME = 4
Span = tuple[int, int]

_LISTS = tomllib.loads(Path(__file__).with_name("words.toml").read_text())
ORDINARY, NAMED_AFTER, EPONYMS = (frozenset(_LISTS[name].split()) for name in ("ordinary", "named_after", "eponyms"))
PARTICLES = frozenset({"van", "von", "der", "den", "de", "del", "della", "di", "da", "la", "le", "el", "al", "bin"})

_NUMBERS = [
    re.compile(rf"(?<![\w.])\w*\d\w*(?:[{joints}]\w*\d\w*){{0,5}}(?![\w-]){NOT_MEASURED}") for joints in ("./-", " ./-")
]
_WITHIN_NAME = re.compile(r"[\s^,_-]{1,12}")
_AFTER_INITIAL = re.compile(r"\.?[\s^,]{0,12}")
_BEFORE_EPONYMS_NOUN = re.compile(r"(?:['’]s?)?(?:-[A-Za-z]+)?(?: [ABC])?[ -]([A-Za-z]+)")
_TITLE = re.compile(
    r"\b(?:(?i:drs?|doctor|prof|professor|mrs|herrn?|frau|mme|dott|dra)|Mr|Ms|Mx|Miss|M[RS](?=\.))"
    r"\b\.?(?: med\.)?\s{0,12}"
)
_PATIENTS_TITLE = re.compile(r"\b(?:m[rs]|miss|patient|pt)\b[.:]?\s{0,12}\Z", re.IGNORECASE)
_ROLE = re.compile(
    r"\b(?:(?:signed|dictated|read|reported|verified|reviewed|approved|interpreted|transcribed|authori[sz]ed|ordered|"
    r"requested|referred|performed|finali[sz]ed|acknowledged|received|taken)(?: off)? by:?"
    r"|(?:discussed|spoke|reviewed|spoken)(?: \w+){0,3}? with|d/w|notified|paged|informed"
    r"|(?:communicated|called|telephoned|phoned|conveyed|relayed|reported|faxed|spoke|spoken)(?: \w+){0,3}? to"
    r"|nurse|sister|radiographer|technologist|(?-i:RN|NP)"
    r"|(?:patient|pt|name|attending|resident|fellow|radiologist|physician|provider|consultant|registrar|author|tech|"
    r"by|referrer|referring|ordering|md|cc|re|signed|kin|contact):)(?![\w'’])[ \t:]{0,12}\n?[ \t]{0,12}",
    re.IGNORECASE | re.MULTILINE,
)
_NAME_LINE = re.compile(
    r"(?:^|\b(?:patient|pt) )name[ \t]*:[ \t]*([^\W\d]++(?:[,'’-]? ?[^\W\d]++(?!:)){0,3})", re.I | re.M
)
_DEGREE = re.compile(r",? ?\b(?:M\.?D|D\.O|(?<=, )DO|R\.?N|NP|PA-C|APRN|MBBS|MBChB|FRCR|FRCPC|Ph\.?D)\b")


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int

    @property
    def is_initial(self) -> bool:
        return len(self.text) == 1 and self.text.isupper()

    @property
    def is_ordinary(self) -> bool:
        return is_ordinary(self.text)

    @property
    def could_be_name(self) -> bool:
        """A word in capitals of up to three letters is more often an abbreviation: ICU, MD, CCU."""
        is_short_form = self.text.isupper() and len(self.text) <= 3
        return self.text[0].isupper() and not (self.is_ordinary or is_short_form or self.text.lower() in TITLES)


def is_ordinary(word: str) -> bool:
    """Whether reports use it as a word. All that the labeler reads as a finding or a grade is one."""
    terms = current_lexicon().terms(word, 0, len(word))
    return word.lower() in ORDINARY or any(term.is_thing or term.is_grade for term in terms)


def without_identifiers(text: str, person: Person) -> str:
    """Marks out the names and numbers that are known of the person, and anybody's by their form or context."""
    if not text:
        return text
    words = [Word(found[0], *found.span()) for found in WORD.finditer(text)]
    spans = [found.span("value") for pattern in IMPERSONAL for found in pattern.finditer(text)]
    introduced = list(_introduced_names(text, words))
    # Whom the text has introduced, it may name again without a title. XXXX is an earlier cleaner's mark.
    names = (word for start, end in introduced for word in WORD.findall(text, start, end) if not is_ordinary(word))
    digests = person.words | {trait_digest(word) for word in name_words(" ".join(names)) if word.strip("x")}
    spans += [*_known_numbers(text, person), *_known_names(text, words, digests), *introduced]
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _known_numbers(text: str, person: Person) -> Iterator[Span]:
    for pattern in _NUMBERS if person.numbers else ():
        yield from (found.span() for found in pattern.finditer(text) if number_digest(found[0]) in person.numbers)


def _known_names(text: str, words: list[Word], digests: frozenset[str]) -> Iterator[Span]:
    """Two parts of a name together; or one, unless the report may mean it as a word: Small, Long, a Hickman line."""
    if not digests:
        return
    spellings = {spelling for spelling in {word.text for word in words} if trait_digest(folded(spelling)) in digests}
    runs: list[list[int]] = []
    for place in (place for place, word in enumerate(words) if word.text in spellings):
        if runs and _are_one_name(text, words[runs[-1][-1] : place + 1]):
            runs[-1].append(place)
        else:
            runs.append([place])
    for run in runs:
        if _names_somebody(text, [words[place] for place in run], words[max(run[0] - 1, 0)]):
            yield _with_neighbours(text, words, run[0], run[-1])


def _are_one_name(text: str, words: list[Word]) -> bool:
    """From one known part to the next, there may be middle names and initials."""
    return (
        len(words) <= LONGEST_NAME
        and all(word.is_initial or word.could_be_name or word.text in PARTICLES for word in words[1:-1])
        and all(_adjoin(text, *pair) for pair in pairwise(words))
    )


def _adjoin(text: str, first: Word, second: Word) -> bool:
    return bool((_AFTER_INITIAL if first.is_initial else _WITHIN_NAME).fullmatch(text, first.end, second.start))


def _names_somebody(text: str, parts: list[Word], before: Word) -> bool:
    first, last = parts[0], parts[-1]
    if first.text[0].isupper() and _PATIENTS_TITLE.search(text, max(first.start - 20, 0), first.start):
        return True
    if len({part.text.lower() for part in parts}) > 1:
        is_wording = all(part.is_ordinary or part.text.lower() in EPONYMS for part in parts)
        return not is_wording or (all(part.text[0].isupper() for part in parts) and not _names_a_thing(text, last))
    if first.is_ordinary:
        return first.text.istitle() and before.is_initial and text[before.end : first.start] == ". "
    is_eponym = first.text.lower() in EPONYMS and text[max(first.start - 1, 0) : first.end + 1].count("-") == 1
    is_short_form = len(first.text) <= 3 and not first.text.istitle() and first.text.isascii()
    return not (is_eponym or is_short_form or _names_a_thing(text, first))


def _names_a_thing(text: str, word: Word) -> bool:
    noun = _BEFORE_EPONYMS_NOUN.match(text, word.end)
    return bool(noun and noun[1].lower() in NAMED_AFTER)


def _with_neighbours(text: str, words: list[Word], first: int, last: int) -> Span:
    """A known name takes with it the initials beside it, and a middle name that no source gave."""
    while first and words[first - 1].is_initial and text[words[first - 1].end : words[first].start] in (". ", "."):
        first -= 1
    surname_first = any(sign in text[words[first].start : words[last].end] for sign in ",^")
    for word in words[last + 1 : last + 2]:
        is_middle = (word.is_initial and word.text not in "AI") or (surname_first and word.could_be_name)
        if is_middle and text[words[last].end : word.start] in (" ", "^") and not text.startswith(":", word.end):
            last += 1
    return words[first].start, words[last].end


def _introduced_names(text: str, words: list[Word]) -> Iterator[Span]:
    """Whoever stands after a title or a role, as in "Dr. X" and "discussed with X", or before a degree."""
    starts, ends = ({getattr(word, edge): place for place, word in enumerate(words)} for edge in ("start", "end"))
    for pattern in (_TITLE, _ROLE):
        for found in pattern.finditer(text):
            if (place := starts.get(found.end())) is not None:
                yield from _name_in(text, words[place : place + LONGEST_NAME + 1], is_sure=pattern is _TITLE)
    for found in _NAME_LINE.finditer(text):
        if found[1].islower() and not any(map(is_ordinary, WORD.findall(found[1]))):
            yield found.span(1)
    for found in _DEGREE.finditer(text):
        if (place := ends.get(found.start())) is not None:
            backwards = words[max(place - LONGEST_NAME + 1, 0) : place + 1][::-1]
            yield from _name_in(text, backwards, is_sure=False)


def _name_in(text: str, words: list[Word], is_sure: bool) -> Iterator[Span]:
    """The name that these words begin with. After a title, even an ordinary word is one: Dr. Small."""
    name: list[Word] = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        if name and not _continues(text, *sorted((name[-1], word), key=lambda each: each.start)):
            break
        is_first = all(each.is_initial or each.text.lower() in PARTICLES for each in name)
        is_capitalised = word.text[0].isupper() and word.text.lower() not in TITLES
        ends_clause = following is None or not text[word.end : following.start].isspace()
        if not (
            word.is_initial
            or word.text.lower() in PARTICLES
            or word.could_be_name
            or (is_first and is_sure and (is_capitalised or not (word.is_ordinary or word.text.lower() in TITLES)))
            or (name and word.text.istitle() and ends_clause and text[name[-1].end : word.start] == " ")
        ) or text.startswith(":", word.end):
            break
        name.append(word)
    while name and name[-1].text.islower() and name[-1].text in PARTICLES:
        name.pop()
    if name and (is_sure or any(word.could_be_name for word in name)):
        yield min(word.start for word in name), max(word.end for word in name)


def _continues(text: str, first: Word, second: Word) -> bool:
    gap = text[first.end : second.start]
    return gap in (" ", "  ", "-", "^", ", ") or (first.is_initial and gap in (".", ". "))

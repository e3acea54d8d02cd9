"""The phrase files, and reading a sentence as a row of their terms."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from errors import UserError
from studies.findings import BUILT_IN, SIDES, Vocabulary

PHRASES = Path(__file__).with_name("phrases.toml")
ORDINARY_WORDS = Path(__file__).with_name("ordinary.toml")
REACH = 16
"""No rule looks further than this many clauses or terms, which keeps the time linear in a sentence's length."""
PRESENT, UNCERTAIN, ABSENT, UNSTATED = STRENGTH = ("present", "uncertain", "absent", "unstated")
"""A stronger cue holds through a weaker one: "no opacity concerning for pneumonia" denies both."""
LINKS = frozenset({"or", "slash", "versus", "comma", "and", "stop", "there", "with", "which", "opening", "closing"})
MAX_SPELLINGS = 1000
"""Of one phrase. Each choice multiplies them."""

_TOKEN = re.compile(r"[^\W\d_]+|\d+(?:[./:]\d+)*|[,;:/?&>=()+±—–✗✘❌✓✔✅]|(?<=\s)-+(?=\s)")
_INNERMOST_CHOICE = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")
_END = ""
"""The key under which a node of a tree of phrases holds what the phrase means. No word is empty."""


class Meanings(dict[str, tuple[str, ...]]):
    """From a table of the phrase file to the keys that list a phrase there, such as {"sides": ("left",)}."""

    def __init__(self, tables: Mapping[str, tuple[str, ...]]) -> None:
        super().__init__(tables)
        self.listed = frozenset((table, key) for table, keys in tables.items() for key in ("", *keys))
        self.is_thing = "findings" in tables or "other" in tables or "organs" in tables
        self.is_verb = not {"verb", "singular_verb", "colon"}.isdisjoint(tables.get("grammar", ()))
        self.is_grade = any(table.startswith("grades") for table in tables)
        self.is_link = tables.get("grammar", ("",))[0] in LINKS
        cues = [cue.partition("_") for cue in reversed(tables.get("cues", ()))]
        self.cues = {direction: certainty for certainty, _, direction in cues if certainty in STRENGTH}


NOTHING = Meanings({})


@dataclass(slots=True, eq=False)
class Term:
    """A phrase where it stands in a report. A word that no phrase covers is a term that means nothing."""

    start: int
    end: int
    meanings: Meanings
    word: str = ""
    """Its first word, in lower case."""
    is_definite: bool = False
    """Whether "the" stands before it."""
    role: str = ""
    """The list of ordinary words that has its first word."""

    def keys(self, table: str) -> tuple[str, ...]:
        return self.meanings.get(table, ())

    def key(self, table: str) -> str:
        return self.meanings.get(table, ("",))[0]

    def has(self, table: str, key: str = "") -> bool:
        """Whether it is listed in this table of the phrase file, under this key or any."""
        return (table, key) in self.meanings.listed

    def cue(self, direction: str) -> str:
        """The certainty that it gives to a finding that it stands "before" or "after", or is the "answer" to."""
        return self.meanings.cues.get(direction, "")

    def read_as(self, **tables: tuple[str, ...]) -> None:
        self.meanings = Meanings(tables)

    @property
    def is_thing(self) -> bool:
        """Whether it can be denied, graded or sided."""
        return self.meanings.is_thing

    @property
    def is_verb(self) -> bool:
        return self.meanings.is_verb

    @property
    def is_grade(self) -> bool:
        return self.meanings.is_grade

    @property
    def is_link(self) -> bool:
        return self.meanings.is_link


def term_at(start: int, end: int | None = None, **tables: tuple[str, ...]) -> Term:
    """One that the text implies."""
    return Term(start, end or start, Meanings(tables))


class Lexicon:
    def __init__(self, files: list[Path], vocabulary: Vocabulary) -> None:
        documents = [_read(file) for file in files]
        ordinary = _read(ORDINARY_WORDS)
        self._roles = {word: role for role, words in reversed(ordinary.items()) for word in words.split()}
        self.digest = hashlib.sha256(repr((documents, ordinary, vocabulary.digest)).encode()).hexdigest()[:8]
        self._fillers: set[str] = set()
        for file, document in zip(files, documents, strict=True):
            _check(file, document, documents[0])
            self._fillers.update(word.lower() for entry in document.get("fillers", []) for word in _spellings(entry))
        # Brackets belong to the syntax of phrases, so no file can list them.
        marks = {"(": "opening", ")": "closing", "-": "comma"}
        self._tree: dict[str, Any] = {mark: {_END: Meanings({"grammar": (role,)})} for mark, role in marks.items()}
        shipped, *own = [self._add(document) for document in documents]
        self.own_words = frozenset().union(*own) - shipped - self._roles.keys()
        """Those that only the department's file has."""
        self._vocabulary_tree: dict[str, Any] = {}
        for finding in vocabulary:
            names = [] if finding.slug in BUILT_IN else [finding.name, f"{finding.name}s"]
            for words in self._words([*names, *(each for entry in finding.phrases for each in _spellings(entry))]):
                node = _node(self._vocabulary_tree, words)
                node[_END] = (*node.get(_END, ()), finding.slug)

    def terms(self, text: str, start: int, end: int) -> list[Term]:
        words, previous = [], ""
        for token in _TOKEN.finditer(text, start, end):
            if (word := token[0].lower()) not in self._fillers:
                words.append(Term(*token.span(), NOTHING, word, previous == "the", self._roles.get(word, "")))
                previous = ""
            elif word == "the":
                previous = word
        named = list(self._vocabulary_phrases(words)) if self._vocabulary_tree else []
        terms, first = [], 0
        while first < len(words):
            term, node, last = words[first], self._tree, first
            for index in range(first, len(words)):
                if not (node := node.get(words[index].word, {})):
                    break
                if _END in node:
                    last, term.meanings = index, node[_END]
            term.end, first = words[last].end, last + 1
            terms.append(term)
        return _with_findings(terms, named) if named else terms

    def _vocabulary_phrases(self, words: list[Term]) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """Each with its span and findings. A side may stand inside: "elevated right hemidiaphragm"."""
        for first, opening in enumerate(words):
            node = self._vocabulary_tree
            for index in range(first, len(words)):
                if (word := words[index]).word in node:
                    node = node[word.word]
                    if _END in node:
                        yield opening.start, word.end, node[_END]
                elif index == first or word.word not in SIDES or words[index - 1].word in SIDES:
                    break

    def _words(self, spellings: Iterable[str]) -> Iterator[tuple[str, ...]]:
        for spelling in spellings:
            if words := tuple(word for word in _TOKEN.findall(spelling.lower()) if word not in self._fillers):
                yield words

    def _add(self, document: dict[str, Any]) -> set[str]:
        """A phrase that an earlier file has too takes its meaning from this one. Returns the file's words."""
        phrases: dict[tuple[str, ...], dict[str, tuple[str, ...]]] = {}
        for table, key, entry in _entries(document):
            for words in self._words(_spellings(entry)):
                meanings = phrases.setdefault(words, {})
                if key not in meanings.get(table, ()):
                    meanings[table] = (*meanings.get(table, ()), key)
        for words, meanings in phrases.items():
            if parts := _node(self._tree, words).get(_END, NOTHING).get("parts"):
                meanings.setdefault("parts", parts)  # A tube that is listed again can still be in the wrong place.
        alike = {tuple(meanings.items()) for meanings in phrases.values()}
        shared = {items: Meanings(dict(items)) for items in alike}
        for words, meanings in phrases.items():
            _node(self._tree, words)[_END] = shared[tuple(meanings.items())]
        return {word for words in phrases for word in words}


def _node(tree: dict[str, Any], words: Iterable[str]) -> dict[str, Any]:
    for word in words:
        tree = tree.setdefault(word, {})
    return tree


def _with_findings(terms: list[Term], named: list[tuple[int, int, tuple[str, ...]]]) -> list[Term]:
    """A site's finding takes nothing from the others: a "rib fracture" of its own is still a fracture."""
    first = 0
    for start, end, slugs in named:
        while terms[first].end <= start:
            first += 1
        last = first
        while last + 1 < len(terms) and terms[last + 1].start < end:
            last += 1
        covered = terms[first : last + 1]
        head = next((term for term in reversed(covered) if term.has("findings") or term.has("organs")), None)
        if not head:
            head = Term(covered[0].start, covered[-1].end, NOTHING, covered[0].word, covered[0].is_definite)
            terms[first : last + 1] = [head, *(term for term in covered if term.has("sides"))]
        head.read_as(**head.meanings | {"findings": tuple(dict.fromkeys((*head.keys("findings"), *slugs)))})
    return terms


def current_lexicon(vocabulary: Vocabulary = BUILT_IN) -> Lexicon:
    return _lexicon(os.environ.get("OVERREAD_PHRASES", ""), vocabulary)


@lru_cache(maxsize=8)
def _lexicon(own_file: str, vocabulary: Vocabulary) -> Lexicon:
    return Lexicon([PHRASES, Path(own_file).expanduser()] if own_file else [PHRASES], vocabulary)


def check_phrase(entry: str) -> None:
    """Refuses a phrase of the vocabulary that cannot be read, or that could never match."""
    if len(entry) > 300:
        raise UserError(f"The phrase that starts {entry[:30]!r} is over 300 characters long. Give one phrase a line.")
    spellings = list(islice(_spellings(entry), MAX_SPELLINGS + 1))
    if re.search(r"[()\[\]|]", spellings[0]):
        raise UserError(f"The phrase {entry!r} has an unmatched bracket or a | outside brackets.")
    if len(spellings) > MAX_SPELLINGS:
        raise UserError(f"The phrase {entry!r} has over {MAX_SPELLINGS:,} spellings. Split it, or drop some choices.")
    if not any(word.isalpha() for words in current_lexicon()._words(spellings) for word in words):
        raise UserError(f"The phrase {entry!r} has no word to look for. Words such as 'the' and 'any' are skipped.")


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot read the phrases in {file} ({error}). Mend the file, or unset OVERREAD_PHRASES."
        ) from error


def _check(file: Path, document: dict[str, Any], built_in: dict[str, Any]) -> None:
    def check(where: str, value: Any, model: Any) -> None:
        if isinstance(model, list):
            if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
                raise UserError(f'In {file}, {where} must be a list of phrases, such as ["one", "another"].')
            for entry in value:
                if re.search(r"[()\[\]|]", next(_spellings(entry))):
                    raise UserError(
                        f"In {file}, the phrase {entry!r} has an unmatched bracket or a | outside brackets."
                    )
            return
        if not isinstance(value, dict):
            raise UserError(f"In {file}, {where} must be a table: write [{where}] above its lists.")
        for key in value:
            if key not in model:
                raise UserError(
                    f"In {file}, {key!r} is not known in {where or 'the file'}. Choose from {', '.join(model)}."
                )
            check(f"{where}.{key}".lstrip("."), value[key], model[key])

    check("", document, built_in | {"own_grades": dict.fromkeys(BUILT_IN.slugs, built_in["grades"])})


def _entries(document: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    tables = {name: table for name, table in document.items() if name not in ("own_grades", "fillers")}
    tables |= {f"grades of {finding}": table for finding, table in document.get("own_grades", {}).items()}
    for name, table in tables.items():
        for key, entries in table.items():
            for entry in entries:
                yield name, key, entry


def _spellings(entry: str) -> Iterator[str]:
    if not (choice := _INNERMOST_CHOICE.search(entry)):
        yield entry
        return
    for option in choice[1].split("|") if choice[1] is not None else ["", *choice[2].split("|")]:
        yield from _spellings(entry[: choice.start()] + option + entry[choice.end() :])

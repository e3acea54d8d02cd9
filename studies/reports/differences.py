"""What changed between two texts, word by word."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

_WORD = re.compile(r"\s+|\w+\s*|[^\w\s]\s*")


@dataclass(frozen=True)
class DiffSpan:
    change: Literal["same", "removed", "added"]
    text: str


def word_differences(old: str, new: str) -> list[DiffSpan]:
    """Both texts in one: `same` and `removed` spell the old one's words, `same` and `added` the new text."""
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(None, [word.strip() for word in old_words], [word.strip() for word in new_words])
    passages = []
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = "".join(old_words[old_start:old_end]), "".join(new_words[new_start:new_end])
        if change == "equal":
            passages.append(DiffSpan("same", added))
        else:
            if removed and old_start and passages and not passages[-1].text[-1].isspace():
                removed = old_words[old_start - 1][len(old_words[old_start - 1].rstrip()) :] + removed
            passages += [DiffSpan("removed", removed), DiffSpan("added", added)]
    return [passage for passage in passages if passage.text]

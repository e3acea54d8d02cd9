"""A section while its sentences are edited. Its line breaks, captions and lists keep their shape."""

import re
from dataclasses import dataclass, field, replace

from studies.reports.sentences import sentence_spans

_ITEM_MARK = re.compile(r"(?:\(?\d{1,2}[.)]|[-*•])\s+|")
_CAPTION = re.compile(r"(?:[A-Z][A-Za-z /]{1,30}:\s+(?=[A-Z]))?")
_REFERS_BACK = re.compile(r"(?:this|these|it|they)\b", re.I)


@dataclass
class _Row:
    space: str
    mark: str
    """A list's number or bullet."""
    sentence: str
    caption: str = ""
    """Such as "Pleura: ". It is part of the sentence until that is edited."""


@dataclass
class EditableText:
    rows: list[_Row] = field(default_factory=list)
    first_edit: int | None = None

    @classmethod
    def parse(cls, text: str) -> "EditableText":
        rows, position = [], 0
        for start, end in sentence_spans(text):
            mark = _match(_ITEM_MARK, text[start:end])
            rows.append(_Row(text[position:start], mark, text[start + len(mark) : end]))
            position = end
        return cls(rows)

    @property
    def sentences(self) -> list[str]:
        return [row.sentence for row in self.rows]

    @property
    def is_edited(self) -> bool:
        return self.first_edit is not None

    def replace(self, index: int, sentence: str) -> None:
        row = self.rows[index]
        caption = _match(_CAPTION, row.sentence)
        is_kept = sentence.startswith(caption) or (not sentence and row.sentence.startswith("No", len(caption)))
        row.caption = caption if is_kept else ""
        row.sentence = sentence.removeprefix(row.caption)
        self.first_edit = index if self.first_edit is None else self.first_edit

    def text(self, added: str = "", place: int | None = None) -> str:
        """With a sentence added. Its place is by default that of the first edit, or else the start."""
        rows: list[_Row] = []
        lost: _Row | None = None
        for row in self._with(added, (self.first_edit or 0) if place is None else place) if added else self.rows:
            if lost and not (row.mark or row.caption or "\n" in row.space):
                row = replace(lost, sentence=row.sentence)  # It now begins the line or the list's item.
            lost = None if row.sentence else row
            rows += [row] if row.sentence else []
        if self.is_edited or added:
            numbered = (index for index, row in enumerate(rows) if re.search(r"\d", row.mark))
            for number, index in enumerate(numbered, 1):
                rows[index] = replace(rows[index], mark=re.sub(r"\d+", str(number), rows[index].mark))
        return "".join(row.space + row.mark + row.caption + row.sentence for row in rows).strip()

    def _with(self, added: str, place: int) -> list[_Row]:
        rows = self.rows
        while place < len(rows) and place and _REFERS_BACK.match(rows[place].sentence):
            place += 1
        if place == len(rows):
            return [*rows, _Row(" ", "", added)]
        row = rows[place]
        if not row.sentence:
            return [*rows[:place], replace(row, sentence=added), *rows[place + 1 :]]
        between = next((each.space for each in rows[1:] if each.mark), " ") if row.mark else " "
        return [*rows[:place], replace(row, sentence=added), _Row(between, row.mark, row.sentence), *rows[place + 1 :]]


def _match(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return found[0] if found else ""

"""What one header, row or report says of its patient and study, and the spellings that count as the same."""

import datetime
import re
import unicodedata
from dataclasses import dataclass, fields

from studies.datasets.names import plain_id

WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f]|['’](?=[^\W\d_]{2}))*")
TITLES = frozenset(
    {"mr", "mrs", "ms", "miss", "mx", "herr", "frau", "mme", "dr", "prof", "md", "jr", "sr", "ii", "iii"}
)
PLACEHOLDERS = frozenset({"anon", "anonymous", "anonymized", "anonymised", "unknown", "none", "removed", "patient"})
"""What anonymisers write for every name or id. It tells nobody apart."""

# Unicode has no decomposition for these.
_LETTERS = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "'": "", "’": ""}
)
_ACCENTED = [chr(code) for code in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))]
_SPELLED_OUT = re.compile(r"(?<=[aou])e|(?<=a)a")


@dataclass
class Identifiers:
    """As the hospital has them. They are stored only for a clinical dataset."""

    patient_id: str = ""
    issuer: str = ""
    patient_name: str = ""
    birth_dates: tuple[datetime.date, ...] = ()
    """Two where the spelling can be read two ways, as 3/4/61 can."""
    sex: str = ""
    accession: str = ""
    study_uid: str = ""
    study_name: str = ""
    dates: tuple[datetime.date, ...] = ()
    time: datetime.time | None = None
    other_names: tuple[str, ...] = ()
    """Of staff and relatives, or the patient's former ones. Like `other_numbers`, they only serve to clean text."""
    other_numbers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.patient_id.casefold() in PLACEHOLDERS:
            self.patient_id = ""
        if is_name(self.patient_id):
            self.patient_name = self.patient_name or self.patient_id

    @property
    def birth_date(self) -> datetime.date | None:
        return self.birth_dates[0] if len(self.birth_dates) == 1 else None

    @property
    def date(self) -> datetime.date | None:
        return self.dates[0] if len(self.dates) == 1 else None

    @property
    def patient(self) -> str:
        """What the patient's pseudonym is made from. A name alone will not do: anonymisers give one name to all."""
        is_named = self.birth_date and name_words(self.patient_name)
        return self.patient_id or (f"{self.patient_name} {self.birth_date}" if is_named else "")

    def fill_from(self, other: "Identifiers") -> None:
        names = (*self.other_names, *other.other_names, *(other.patient_name,) * bool(self.patient_name))
        numbers = (*self.other_numbers, *other.other_numbers)
        for part in fields(self):
            setattr(self, part.name, getattr(self, part.name) or getattr(other, part.name))
        self.other_names, self.other_numbers = tuple(dict.fromkeys(names)), tuple(dict.fromkeys(numbers))


def folded(word: str) -> str:
    """One spelling for Müller, MULLER and Mueller, and for Søren and Soeren."""
    letters = unicodedata.normalize("NFKD", word.casefold()).translate(_LETTERS)
    return _SPELLED_OUT.sub("", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def any_spelling(word: str) -> str:
    """A pattern, for either database, of all that `folded` takes for this word, in any letter case."""
    known = {*_ACCENTED, *word.lower(), *word.upper()}

    def written(letter: str) -> str:
        alike = "".join(sorted({letter, letter.upper()[0], *(each for each in known if folded(each) == letter)}))
        return f"[{alike}][\u0300-\u036f'’]*" + "[eE]?" * (letter in "aou") + "[aA]?" * (letter == "a")

    return "".join(map(written, folded(word))).replace(written("s") * 2, f"(?:{written('s') * 2}|ß)")


def name_words(name: str) -> set[str]:
    """In any order, and without titles and initials."""
    words = (word for word in WORD.findall(name) if len(word) > 1 or not word.isascii())
    return {folded(word) for word in words if word.casefold() not in TITLES | PLACEHOLDERS}


def compounds(name: str) -> set[str]:
    """Neighbouring words as one, since systems differ on where a name has spaces: Mary Ann, O Brien, van der Berg."""
    parts = [WORD.findall(part) for part in re.split("[,^=]", name)]
    runs = (words[start : start + size] for words in parts for size in (2, 3) for start in range(len(words) - size + 1))
    return {folded("".join(run)) for run in runs if len(run[-1]) > 1}


def is_name(patient_id: str) -> bool:
    """A table's column "Patient" may hold either."""
    return bool(re.fullmatch(r"\D*[ ,^]\D*", patient_id[:200])) and len(name_words(patient_id)) > 1


def without_zeros(number: str) -> str:
    """A spreadsheet drops the leading zeros that a header keeps."""
    number = plain_id(number)
    return number.lstrip("0") or "0" if number.isdecimal() else number

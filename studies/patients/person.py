"""A patient as keyed digests: enough to compare with a later source, and to find in a text, but not to read."""

import datetime
import re
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from studies.datasets.pseudonyms import trait_digest
from studies.patients.identifiers import WORD, Identifiers, compounds, folded, is_name, name_words, without_zeros

LONG_NUMBER = re.compile(r"\d{5}")
"""No finding is written with five digits in a row, so such a number is removed from text whoever's it is."""
NAME_FOR_ID = "n"
"""Begins the digest of a name that stands in for an id. It groups a table's rows, but contradicts no true id."""


class Difference(StrEnum):
    """Between two sources that were to be about one patient or study."""

    PATIENT_ID = "patient_id"
    ISSUER = "issuer"
    NAME = "name"
    BIRTH_DATE = "birth_date"
    SEX = "sex"
    ACCESSION_NUMBER = "accession_number"
    STUDY_UID = "study_uid"
    DAY = "day"


@dataclass(frozen=True)
class Person:
    """An empty part is unknown, and agrees with anything."""

    id: str = ""
    issuer: str = ""
    name: frozenset[str] = frozenset()
    birth: frozenset[str] = frozenset()
    sex: frozenset[str] = frozenset()
    other_words: frozenset[str] = frozenset()
    numbers: frozenset[str] = frozenset()
    compounds: frozenset[str] = frozenset()

    @classmethod
    def of(cls, known: Identifiers) -> "Person":
        short = (number for number in (known.accession, *known.other_numbers) if not LONG_NUMBER.search(number))
        return cls(
            id=id_digest(known.patient_id),
            issuer=issuer_digest(known.issuer),
            name=frozenset(map(trait_digest, name_words(known.patient_name))),
            birth=frozenset(map(_birth_digest, known.birth_dates)),
            sex=frozenset({known.sex} & {"female", "male"}),  # DICOM's "other" often means unknown.
            other_words=frozenset(map(trait_digest, name_words(" ".join(known.other_names)))),
            numbers=frozenset(filter(None, map(number_digest, (known.patient_id, *short)))),
            compounds=frozenset(map(trait_digest, compounds(known.patient_name))),
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Person":
        parts: dict[str, Any] = {
            name: part if isinstance(part, str) else frozenset(part) for name, part in stored.items()
        }
        return cls(**parts)

    def as_json(self) -> dict[str, Any]:
        return {name: part if isinstance(part, str) else sorted(part) for name, part in vars(self).items() if part}

    @property
    def handle(self) -> str:
        """What a stored patient is looked up by: the id, or else the name with the birth date."""
        is_named = self.name and len(self.birth) == 1
        return self.id or (trait_digest(" ".join(sorted(self.name | self.birth))) if is_named else "")

    @property
    def words(self) -> frozenset[str]:
        return self.name | self.compounds | self.other_words

    def for_cleaning(self) -> "Person":
        """Its names and numbers, with nothing that would be compared."""
        return Person(other_words=self.words, numbers=self.numbers)

    def differences(self, other: "Person") -> list[Difference]:
        return [difference for difference, agrees in self._compared(other).items() if not agrees]

    def likeness(self, other: "Person") -> tuple[int, bool]:
        """Among namesakes that agree, the one of whom most is confirmed, and then one who is known in just this way."""
        return len(self._compared(other)), self._traits() == other._traits()

    def __or__(self, other: "Person") -> "Person":
        both = ((part.name, getattr(self, part.name), getattr(other, part.name)) for part in fields(self))
        parts: dict[str, Any] = {name: own or new if isinstance(own, str) else own | new for name, own, new in both}
        return Person(**parts)

    def _traits(self) -> tuple[Any, ...]:
        return self.id, self.issuer, self.name, self.birth, self.sex

    def _compared(self, other: "Person") -> dict[Difference, bool]:
        """Whether each part that both know agrees. One name may have a middle name more than the other."""
        agreement = {
            Difference.PATIENT_ID: self.id == other.id or NAME_FOR_ID in (self.id[:1], other.id[:1]),
            Difference.ISSUER: self.issuer == other.issuer,
            Difference.NAME: self.name <= other.name | other.compounds or other.name <= self.name | self.compounds,
            Difference.BIRTH_DATE: bool(self.birth & other.birth),
            Difference.SEX: bool(self.sex & other.sex),
        }
        known = zip(agreement, self._traits(), other._traits(), strict=True)
        return {part: agreement[part] for part, own, others in known if own and others}


def id_digest(patient_id: str) -> str:
    if is_name(patient_id):
        return NAME_FOR_ID + trait_digest(" ".join(sorted(map(folded, WORD.findall(patient_id)))))[1:]
    return trait_digest(f"id {without_zeros(patient_id).casefold()}") if patient_id else ""


def issuer_digest(issuer: str) -> str:
    return trait_digest(f"issuer {issuer.strip().casefold()}") if issuer else ""


def number_digest(number: str) -> str:
    """The same with or without a prefix, separators and leading zeros. "" for one as short as a measurement."""
    if len(digits := re.sub(r"\D", "", number).lstrip("0")) >= 4:
        return trait_digest(digits)
    signs = re.sub(r"[\W_]", "", number).casefold()
    return trait_digest(signs) if digits and len(signs) >= 5 else ""


def _birth_digest(date: datetime.date) -> str:
    """Without the century, which tables often leave out."""
    return trait_digest(f"born {date:%y%m%d}")

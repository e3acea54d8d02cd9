"""Whose study a source says that it is about, in a form that may be stored in a research dataset."""

import datetime
from dataclasses import dataclass, field, replace
from typing import Any

from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import alias_digest, patient_pseudonym
from studies.patients.identifiers import Identifiers, without_zeros
from studies.patients.person import Difference, Person

WIDEST_PADDED_ID = 12


@dataclass(frozen=True)
class Claim:
    person: Person = field(default_factory=Person)
    keys: tuple[str, ...] = ()
    """The patient's pseudonym under each spelling of their id. A new patient gets the first."""
    accession: tuple[str, ...] = ()
    """The digest of each spelling."""
    study_uid: str = ""
    dates: tuple[datetime.date, ...] = ()
    time: datetime.time | None = None
    public_key: str = ""
    """The id as it was written, which in a published collection is the patient's key. It is never stored."""

    @classmethod
    def of(cls, known: Identifiers) -> "Claim":
        return cls(
            person=Person.of(known),
            keys=tuple(map(patient_pseudonym, _spellings(known.patient))),
            accession=aliases_of_number(known.accession),
            study_uid=alias_digest(known.study_uid) if known.study_uid else "",
            dates=known.dates,
            time=known.time,
            public_key=known.patient_id,
        )

    def differences(self, other: "Claim") -> list[Difference]:
        """In all that both know."""
        about_the_study: dict[Difference, tuple[set[Any], set[Any]]] = {
            Difference.ACCESSION_NUMBER: (set(self.accession), set(other.accession)),
            Difference.STUDY_UID: ({self.study_uid} - {""}, {other.study_uid} - {""}),
            Difference.DAY: (set(self.dates), set(other.dates)),
        }
        differing = [part for part, (own, others) in about_the_study.items() if own and others and not own & others]
        return self.person.differences(other.person) + differing

    def without_id(self) -> "Claim":
        person = replace(self.person, id="")
        keys = (patient_pseudonym(person.handle),) if person.handle else ()
        return replace(self, person=person, keys=keys, public_key="")

    def as_json(self, shift: datetime.timedelta) -> dict[str, Any]:
        dates = [(date + shift).isoformat() for date in self.dates]
        names = {"keys": self.keys, "accession": self.accession, "study_uid": self.study_uid}
        return {"person": self.person.as_json(), "dates": dates, **names}

    @classmethod
    def from_json(cls, stored: dict[str, Any], shift: datetime.timedelta) -> "Claim":
        dates = tuple(datetime.date.fromisoformat(date) - shift for date in stored["dates"])
        names = tuple(stored["keys"]), tuple(stored["accession"]), stored["study_uid"]
        return cls(Person.from_json(stored["person"]), *names, dates)


def aliases_of_number(number: str) -> tuple[str, ...]:
    """The aliases of an accession number: as it is written, and without its leading zeros."""
    spellings = dict.fromkeys((bare_name(number), without_zeros(bare_name(number))))
    return tuple(alias_digest(spelling) for spelling in spellings if spelling)


def _spellings(patient: str) -> list[str]:
    bare = without_zeros(patient)
    padded = (bare.zfill(width) for width in range(len(bare), WIDEST_PADDED_ID + 1) if bare.isdecimal())
    return [spelling for spelling in dict.fromkeys((patient, *padded)) if spelling]

"""Telling whether a path, a log's line or a file is about a patient. Most of what is known of them is keyed digests."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from errors import UserError
from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import alias_digest, is_patient_pseudonym, trait_digest
from studies.images.dicom_files import is_dicom, read_header
from studies.importing.archives import DAMAGE, is_archive, members_of
from studies.importing.dicom.headers import identifiers_of
from studies.importing.tree import IMAGE_ENDINGS, TABLE_ENDINGS
from studies.models import Alias, Identity, Patient, Study
from studies.patients.claims import Claim
from studies.patients.identifiers import name_words
from studies.patients.person import Difference, Person, number_digest
from studies.tables.reading import read_table

PIECES = (re.compile(r"[^\W_]+"), re.compile(r"[^\W_]+(?:[.-][^\W_]+)+"))
CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
SHORTEST_NUMBER = 5
"""A shorter one is as likely a count, or another file's name."""
BYTES_READ = 8192
"""A DICOM header and a report both begin with their patient."""


class Recogniser:
    def __init__(self, claim: Claim, patients: Sequence[Patient]) -> None:
        """`claim` is what they were asked for by. They need be no patient yet."""
        persons = [Person.from_json(patient.person) for patient in patients]
        self.handles = {patient.handle for patient in patients} - {""} or {claim.person.handle}
        self._keys = {patient.key for patient in patients} or set(claim.keys)
        self._issuer = Person(issuer=claim.person.issuer or next((one.issuer for one in persons if one.issuer), ""))
        others = Patient.objects.filter(handle__in=self.handles).exclude(key__in=self._keys)
        self._persons, self._namesakes = persons, [Person.from_json(other.person) for other in others]

        self._words: set[str] = set()
        self._numbers = set() if is_patient_pseudonym(claim.public_key) else {number_digest(claim.public_key)}
        study_keys = Study.objects.filter(patient__in=patients).values_list("key", flat=True)
        self._names = set(map(alias_digest, (*self._keys, *study_keys)))
        aliases = Alias.objects.filter(study__patient__in=patients, kind__in=(Alias.Kind.ACCESSION, Alias.Kind.UID))
        self._names.update(aliases.values_list("digest", flat=True))
        identities = Identity.objects.filter(study__patient__in=patients)
        for person in (*persons, *(Person.of(identity.identifiers()) for identity in identities)):
            self._learn(person)
        self._is_their_number = lru_cache(2**16)(self._number_is_theirs)

    def names(self, text: str) -> bool:
        """By a number of theirs or of their studies, or by two parts of their name."""
        return self._has_number(text) or self._parts_of_name(text) > 1

    def may_name(self, text: str) -> bool:
        """One part of the name will do, where little is lost by a mistake."""
        return self._has_number(text) or self._parts_of_name(text) > 0

    def is_their_dicom(self, path: Path) -> bool | None:
        """None where no header says. One that is theirs teaches their name, which a stored patient may lack."""
        try:
            claim = Claim.of(identifiers_of(read_header(path))) if path.is_file() and is_dicom(path) else Claim()
        except (UserError, OSError):
            return None
        if not (person := claim.person).handle:
            return None
        has_id = person.handle in self.handles or bool(self._keys & {claim.public_key, *claim.keys})
        is_namesake = any(map(person.differences, self._persons)) and not all(map(person.differences, self._namesakes))
        if not has_id or is_namesake or Difference.ISSUER in person.differences(self._issuer):
            return False
        self._learn(person)
        self._names.update(filter(None, (claim.study_uid, *claim.accession)))
        self._is_their_number.cache_clear()
        return True

    def is_in(self, path: Path) -> bool:
        """Of a file of any kind, as far as it can be read."""
        by_header = self.is_their_dicom(path)
        return any(map(self.names, _texts_in(path))) if by_header is None else by_header

    def _learn(self, person: Person) -> None:
        self._words |= person.name
        self._numbers |= person.numbers

    def _has_number(self, text: str) -> bool:
        pieces = (piece for pattern in PIECES for piece in pattern.findall(text) if len(piece) >= SHORTEST_NUMBER)
        return any(map(self._is_their_number, pieces))

    def _number_is_theirs(self, piece: str) -> bool:
        return alias_digest(bare_name(piece)) in self._names or number_digest(piece) in self._numbers - {""}

    def _parts_of_name(self, text: str) -> int:
        words = name_words(f"{text} {CAMEL_CASE.sub(' ', text)}") if self._words else ()
        return len(self._words.intersection(map(trait_digest, words)))


def is_table(path: Path) -> bool:
    return path.name.lower().endswith(TABLE_ENDINGS)


def _texts_in(path: Path) -> Iterator[str]:
    yield path.name
    with suppress(UserError, *DAMAGE):
        if is_table(path):
            table = read_table(path)
            yield " ".join(table.header)
            yield from (" ".join(row.values()) for row in table)
        elif is_archive(path):
            for member in (member for member in members_of(path) if not member.objection):
                with member.open() or io.BytesIO() as file:
                    yield f"{member.name} {file.read(BYTES_READ).decode(errors='replace')}"
        elif not (path.name.lower().endswith(IMAGE_ENDINGS) or is_dicom(path)):  # Pixels spell short names by chance.
            with path.open("rb") as file:
                yield file.read(BYTES_READ).decode(errors="replace")

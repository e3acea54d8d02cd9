"""What to look for in the PACS, and what it has."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

from clients.dicomweb import Match, Pacs
from errors import UserError
from studies.datasets.pseudonyms import patient_pseudonym, study_pseudonym
from studies.importing.values import dates_in, sex_in
from studies.models import Identity
from studies.patients.identifiers import Identifiers

RADIOGRAPHS = ("CR", "DX")


@dataclass(frozen=True)
class Listed:
    """A study as the PACS lists it."""

    identifiers: Identifiers
    modalities: str
    description: str
    instances: int | None

    @classmethod
    def of(cls, match: Match) -> "Listed":
        identifiers = Identifiers(
            patient_id=match.get("PatientID", ""),
            patient_name=match.get("PatientName", ""),
            issuer=match.get("IssuerOfPatientID", ""),
            sex=sex_in(match.get("PatientSex", "")),
            birth_dates=dates_in(match.get("PatientBirthDate", "")),
            accession=match.get("AccessionNumber", ""),
            study_uid=match["StudyInstanceUID"],
            dates=dates_in(match.get("StudyDate", "")),
        )
        count = match.get("NumberOfStudyRelatedInstances", "")
        modalities = match.get("ModalitiesInStudy", "").replace("\\", " ")
        return cls(
            identifiers, modalities, match.get("StudyDescription", ""), int(count) if count.isdecimal() else None
        )

    @property
    def key(self) -> str:
        """The one that the importer will give it."""
        return study_pseudonym(self.identifiers.study_uid)

    @property
    def patient_key(self) -> str:
        patient = self.identifiers.patient
        return patient_pseudonym(patient) if patient else self.key

    @property
    def patient_name(self) -> str:
        return Identity(patient_name=self.identifiers.patient_name).display_name


@dataclass(frozen=True)
class Search:
    since: date | None = None
    until: date | None = None
    modalities: list[str] = field(default_factory=lambda: list(RADIOGRAPHS))
    description: str = ""
    """A part of the study's description, in any case."""
    patient_id: str = ""
    patient_name: str = ""
    """Its start, family name first."""
    accession: str = ""

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise UserError("The first day lies after the last. Swap them.")
        if not self.modalities or not all(re.fullmatch("[A-Z]{2,8}", code) for code in self.modalities):
            raise UserError("Name modalities by their DICOM codes, such as CR DX.")

    @property
    def names_somebody(self) -> bool:
        return bool(self.patient_id or self.patient_name or self.accession)

    def require_bounds(self) -> None:
        if not (self.since or self.names_somebody):
            raise UserError("That would go through the whole PACS. Give a first day, a patient or an accession number.")

    def as_json(self) -> dict[str, Any]:
        return {name: str(value) if isinstance(value, date) else value for name, value in asdict(self).items() if value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Search":
        days: dict[str, Any] = {name: date.fromisoformat(stored[name]) for name in stored.keys() & {"since", "until"}}
        return cls(**stored | days)

    def results(self, pacs: Pacs) -> Iterator[Listed]:
        return filter(self._fits, map(Listed.of, pacs.studies(self._filters())))

    @property
    def _name_start(self) -> str:
        return re.sub(r"\s*,\s*", "^", self.patient_name)

    def _filters(self) -> dict[str, str]:
        """Not the modalities: filtered by them, Orthanc 1.10 leaves studies out of its later pages."""
        days = "-".join(day.isoformat().replace("-", "") if day else "" for day in (self.since, self.until))
        filters = {
            "StudyDate": days if days != "-" else "",
            "PatientID": self.patient_id,
            "PatientName": self.patient_name and f"{self._name_start}*",
            "AccessionNumber": self.accession,
        }
        return {keyword: value for keyword, value in filters.items() if value}

    def _fits(self, listed: Listed) -> bool:
        """A PACS ignores the filters that it does not know, and reads a `*` in a number as a wildcard."""
        known = listed.identifiers
        return (
            self.patient_id in ("", known.patient_id)
            and self.accession in ("", known.accession)
            and known.patient_name.casefold().startswith(self._name_start.casefold())
            and (not listed.modalities or not set(self.modalities).isdisjoint(listed.modalities.split()))
            and self.description.casefold() in listed.description.casefold()
            and (known.date is None or (self.since or date.min) <= known.date <= (self.until or date.max))
        )

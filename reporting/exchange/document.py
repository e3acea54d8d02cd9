"""A signed report as it leaves Overread, whatever the format."""

import re
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from uuid import UUID

SIMULATED = "SIMULATED: no person wrote or signed this report. It is not for clinical use."
RESEARCH_SOFTWARE = "Overread is research software, and no medical device."


@dataclass(frozen=True)
class ImageReference:
    sop_class_uid: str
    series_uid: str
    instance_uid: str


@dataclass(frozen=True)
class Subject:
    """The patient and the study: as the hospital knows them in a clinical dataset, else under their pseudonyms."""

    study_uid: str
    patient_id: str
    patient_name: str = ""
    """In DICOM's form, `Family^Given`."""
    birth_date: date | None = None
    sex: str = ""
    accession: str = ""
    study_date: date | None = None
    is_pseudonymous: bool = False
    images: list[ImageReference] = field(default_factory=list)
    header: dict[str, str] = field(default_factory=dict)
    """Further attributes of the images' patient and study, by keyword, which a PACS expects to find repeated."""


@dataclass(frozen=True)
class Signature:
    uuid: UUID
    family_name: str
    given_name: str
    name: str
    time: datetime


@dataclass(frozen=True)
class Correction:
    text: str
    signature: Signature

    @property
    def signed_text(self) -> str:
        return f"{self.text}\nSigned by {self.signature.name} on {self.signature.time:%Y-%m-%d %H:%M %Z}."


@dataclass(frozen=True)
class Document:
    subject: Subject
    history: str
    findings: str
    impression: str
    origin: str
    """Whether a model drafted it, and which."""
    signature: Signature
    organization: str
    addenda: list[Correction] = field(default_factory=list)
    simulated: bool = False
    communication: str = ""

    @property
    def signatures(self) -> list[Signature]:
        """The last one names this version of the report."""
        return [self.signature, *(addendum.signature for addendum in self.addenda)]

    @property
    def previous(self) -> "Document | None":
        return replace(self, addenda=self.addenda[:-1]) if self.addenda else None

    def sections(self) -> list[tuple[str, str]]:
        """Headings with their texts. Addenda come first, so that nobody acts on what they correct."""
        signed = f"Signed by {self.signature.name} on {self.signature.time:%Y-%m-%d %H:%M %Z}."
        sections = [
            ("Warning", SIMULATED * self.simulated),
            *(("Addendum", addendum.signed_text) for addendum in self.addenda),
            ("History", self.history),
            ("Findings", self.findings),
            ("Impression", self.impression),
            ("Communication", self.communication),
            ("Signature", f"{signed} {self.origin} {RESEARCH_SOFTWARE}"),
        ]
        return [(heading, plain) for heading, text in sections if (plain := plain_text(text))]


def plain_text(text: str) -> str:
    """Without the control characters that DICOM and FHIR forbid."""
    return "\n".join(re.sub("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", line) for line in text.splitlines()).strip()


def uid_of(uuid: UUID) -> str:
    """DICOM's root for UIDs made from UUIDs."""
    return f"2.25.{uuid.int}"

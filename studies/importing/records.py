"""What a layout says about its files, in the one form that the importer takes."""

import datetime
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from studies.datasets.pseudonyms import alias_digest
from studies.models import ReportVersion, Study
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.person import Person
from studies.patients.redaction import without_identifiers

VERSION_FIELDS = ("text", "digest", "is_addendum", "status", "source")


@dataclass
class ListedImage:
    path: str
    """Relative to the source."""
    view: str = ""
    key: str = ""
    """Only from a public collection. Other file names may identify a patient, and get a pseudonym."""


@dataclass
class Details:
    """What is kept about a study. An empty value never replaces a stored one."""

    age: int | None = None
    sex: str = ""
    race: str = ""
    insurance: str = ""
    clinical_notes: str = ""
    attributes: dict[str, str] = field(default_factory=dict)

    def stated(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value not in (None, "", {})}

    def fill_from(self, other: "Details") -> None:
        attributes = other.attributes | self.attributes
        vars(self).update(other.stated() | self.stated(), attributes=attributes)

    def cleaned(self, person: Person) -> "Details":
        return replace(
            self,
            race=without_identifiers(self.race, person)[:100],
            insurance=without_identifiers(self.insurance, person)[:100],
            clinical_notes=without_identifiers(self.clinical_notes, person),
            attributes={name: without_identifiers(text, person) for name, text in self.attributes.items()},
        )


@dataclass
class StudyRecord:
    key: str = ""
    patient_key: str = ""
    """Both only from a public collection; otherwise they are made from the identifiers."""
    images: list[ListedImage] = field(default_factory=list)
    report: str = ""
    """A public collection's one text. A manifest gives `versions`."""
    versions: list[ReportVersion] = field(default_factory=list)
    split: str = ""
    identifiers: Identifiers = field(default_factory=Identifiers)
    details: Details = field(default_factory=Details)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """{label set: {finding: label}}, for those that a collection mined from its reports."""
    needs_image: bool = False
    """Whether the study is left out when none of its images comes in."""
    origin: str = ""
    """The row that it comes from, if a conflict may have to name that."""


@dataclass
class Contribution:
    """What one row, header or report would add to a study, and whose study it says that is."""

    origin: str
    claim: Claim
    versions: list[ReportVersion] = field(default_factory=list)
    details: Details = field(default_factory=Details)
    from_headers: Details = field(default_factory=Details)
    """These only fill gaps, so that importing images again undoes no table."""
    identifiers: Identifiers | None = None
    """For a clinical dataset to keep."""

    def cleaned(self, person: Person) -> "Contribution":
        versions = [
            ReportVersion(
                **_values(version) | {"text": without_identifiers(version.text, person)}, written=version.written
            )
            for version in self.versions
        ]
        details, from_headers = self.details.cleaned(person), self.from_headers.cleaned(person)
        return replace(self, versions=versions, details=details, from_headers=from_headers)

    def describe(self, study: Study) -> None:
        gaps = {name: value for name, value in self.from_headers.stated().items() if getattr(study, name) in (None, "")}
        attributes = study.attributes | self.details.attributes
        vars(study).update(gaps | self.details.stated(), attributes=attributes)

    def digest(self) -> str:
        return alias_digest(json.dumps(self.as_json(datetime.timedelta()), sort_keys=True))

    def as_json(self, shift: datetime.timedelta) -> dict[str, Any]:
        """Clean it first. Its dates are shifted, since it has no patient yet whose shift they could take."""
        return {
            "claim": self.claim.as_json(shift),
            "details": asdict(self.details),
            "from_headers": asdict(self.from_headers),
            "versions": [
                _values(version) | {"written": version.written and (version.written + shift).isoformat()}
                for version in self.versions
            ],
        }

    @classmethod
    def from_json(cls, origin: str, stored: dict[str, Any], shift: datetime.timedelta) -> "Contribution":
        versions = [
            ReportVersion(
                **one | {"written": one["written"] and datetime.datetime.fromisoformat(one["written"]) - shift}
            )
            for one in stored["versions"]
        ]
        details = Details(**stored["details"]), Details(**stored["from_headers"])
        return cls(origin, Claim.from_json(stored["claim"], shift), versions, *details)


@dataclass(frozen=True)
class LooseReport:
    """A text file or an SR, which finds its study once all images are in."""

    path: str


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


Item = StudyRecord | LooseReport | Skipped


def _values(version: ReportVersion) -> dict[str, Any]:
    return {name: getattr(version, name) for name in (*VERSION_FIELDS, *["author"] * bool(version.author))}

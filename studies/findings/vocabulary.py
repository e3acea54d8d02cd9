"""Findings, their subtypes and labels, as plain values."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from errors import UserError

NO_FINDING = "no_finding"
SIDES = ("left", "right", "bilateral")
SEVERITIES = ("mild", "moderate", "severe")
SIZES = ("small", "moderate", "large")
"""A finding is graded by severity, by size or not at all."""


class Label(StrEnum):
    """A finding without a label is unmentioned, which is never the same as absent."""

    PRESENT = "present"
    ABSENT = "absent"
    UNCERTAIN = "uncertain"


STATING = (Label.PRESENT, Label.UNCERTAIN)
"""A report states a finding even where it hedges."""


def stated_findings(labels: Mapping[str, str]) -> list[str]:
    """Those that are present or uncertain, but for `no_finding`."""
    return [finding for finding, label in labels.items() if label in STATING and finding != NO_FINDING]


@dataclass(frozen=True, order=True)
class Subtype:
    """A finding with its grade and side. An empty grade or side means any, down to the bare finding."""

    finding: str
    grade: str = ""
    side: str = ""

    @classmethod
    def parse(cls, slug: str) -> "Subtype":
        """Reads a slug that Overread wrote. `Vocabulary.subtype` checks one that a person did."""
        finding, *rest = slug.strip().split("/")
        grade = rest.pop(0) if rest and rest[0] in SEVERITIES + SIZES else ""
        side = rest.pop(0) if rest and rest[0] in SIDES else ""
        if rest:
            raise UserError(f"{slug!r} is no subtype. Write it as finding/grade/side.")
        return cls(finding, grade, side)

    @property
    def slug(self) -> str:
        return "/".join(filter(None, (self.finding, self.grade, self.side)))

    @property
    def is_bare(self) -> bool:
        return not (self.grade or self.side)

    @property
    def level(self) -> int:
        """The grade as 1, 2 or 3 on either scale, and 0 where there is none."""
        return (SIZES if self.grade in SIZES else SEVERITIES).index(self.grade) + 1 if self.grade else 0

    @property
    def is_mild(self) -> bool:
        return self.level == 1

    def covers(self, other: "Subtype") -> bool:
        return self.finding == other.finding and self.grade in ("", other.grade) and self.side in ("", other.side)

    def __str__(self) -> str:
        return self.slug


class Urgency(StrEnum):
    """At which grades a stated finding cannot wait. The most pressing comes first."""

    CRITICAL = "critical"
    """At any grade, and first in a list that is sorted by finding."""
    ALWAYS = "always"
    UNLESS_MILD = "unless_mild"
    """Also where no grade is given."""
    WHEN_SEVERE = "when_severe"
    NEVER = "never"


@dataclass(frozen=True)
class Finding:
    slug: str
    name: str
    code: str = ""
    """A scheme and its code, such as `SCT:8186001` for SNOMED CT's cardiomegaly."""
    grades: tuple[str, ...] = SEVERITIES
    sides: tuple[str, ...] = SIDES
    parent: str = ""
    """The slug of the finding that this one is a kind of."""
    urgency: Urgency = Urgency.NEVER
    phrases: tuple[str, ...] = ()
    """The site's own. The rule labeler adds them to those that it ships with."""

    @property
    def noun(self) -> str:
        """The name as it stands within a sentence. "ARDS" and "COVID-19" keep their capitals."""
        first = self.name.split()[0]
        return self.name[0].lower() + self.name[1:] if first[1:] == first[1:].lower() else self.name

    def is_urgent(self, grade: str = "") -> bool:
        level = Subtype(self.slug, grade).level
        by_grade = {Urgency.UNLESS_MILD: level != 1, Urgency.WHEN_SEVERE: level == 3, Urgency.NEVER: False}
        return by_grade.get(self.urgency, True)


@dataclass(frozen=True)
class Vocabulary:
    """A site's findings, in the order in which they are listed. It is hashable, so it can key a cache."""

    findings: tuple[Finding, ...]

    @classmethod
    def from_json(cls, rows: Iterable[Mapping[str, Any]]) -> "Vocabulary":
        def finding(row: Mapping[str, Any]) -> Finding:
            lists = {key: tuple(row[key]) for key in ("grades", "sides", "phrases")}
            return Finding(**{**row, **lists, "urgency": Urgency(row["urgency"])})

        return cls(tuple(map(finding, rows)))

    def as_json(self) -> list[dict[str, Any]]:
        return [asdict(finding) for finding in self]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __contains__(self, slug: object) -> bool:
        return slug in self._by_slug

    def __getitem__(self, slug: str) -> Finding:
        if slug not in self:
            raise UserError(f"There is no finding {slug!r}. Choose from {', '.join(self.slugs)}.")
        return self._by_slug[slug]

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def _by_slug(self) -> dict[str, Finding]:
        return {finding.slug: finding for finding in self}

    @cached_property
    def slugs(self) -> tuple[str, ...]:
        return tuple(self._by_slug)

    @cached_property
    def statable(self) -> tuple[str, ...]:
        """What a report can state or omit, and a reader can rate."""
        return tuple(slug for slug in self.slugs if slug != NO_FINDING)

    @cached_property
    def parents(self) -> dict[str, str]:
        """Of the findings that have one. A parent has no parent itself."""
        return {finding.slug: finding.parent for finding in self if finding.parent}

    @cached_property
    def digest(self) -> str:
        """Of all that can change a label, which a code and an urgency cannot."""
        read = [(each.slug, each.name, each.grades, each.sides, each.parent, each.phrases) for each in self]
        return hashlib.sha256(json.dumps(read).encode()).hexdigest()[:8]

    def with_finding(self, finding: Finding) -> "Vocabulary":
        """In the place of the one with its slug, or else at the end."""
        return Vocabulary(tuple((self._by_slug | {finding.slug: finding}).values()))

    def checked(self, slugs: Iterable[str]) -> list[str]:
        """Each once, and none that is not here."""
        return [self[slug].slug for slug in dict.fromkeys(slugs)]

    def in_order(self, slugs: Iterable[str]) -> list[str]:
        wanted = set(slugs)
        return [slug for slug in self.slugs if slug in wanted]

    def subtype(self, slug: str) -> Subtype:
        """Refuses a finding that is not here, and a grade or a side that it does not have."""
        name, *rest = slug.strip().split("/")
        finding = self[name]
        grade = rest.pop(0) if rest and rest[0] in finding.grades else ""
        side = rest.pop(0) if rest and rest[0] in finding.sides else ""
        if rest:
            form = "/".join(filter(None, (name, "|".join(finding.grades), "|".join(finding.sides))))
            raise UserError(f"{slug!r} is no subtype. Write it as {form}.")
        return Subtype(name, grade, side)

    def noun(self, subtype: Subtype | str) -> str:
        """Of a finding or a subtype, as it stands within a sentence: "small left pleural effusion"."""
        subtype = Subtype.parse(str(subtype))
        return " ".join(filter(None, (subtype.grade, subtype.side, self[subtype.finding].noun)))

    def name(self, subtype: Subtype | str) -> str:
        noun = self.noun(subtype)
        return noun[0].upper() + noun[1:]

    def listed(self, subtypes: Iterable[Subtype | str]) -> str:
        return ", ".join(map(self.noun, subtypes))

    def choices(self, slugs: Iterable[str] | None = None) -> list[tuple[str, str]]:
        return [(slug, self.name(slug)) for slug in (self.slugs if slugs is None else slugs)]

    def urgent(self, labels: Mapping[str, str], subtypes: Iterable[Subtype]) -> list[str]:
        """The findings of a report that cannot wait. A possible pneumothorax cannot either, so a hedge counts."""
        grades: dict[str, list[str]] = {}
        for subtype in subtypes:
            grades.setdefault(subtype.finding, []).append(subtype.grade)
        return [slug for slug in stated_findings(labels) if any(map(self[slug].is_urgent, grades.get(slug, [""])))]

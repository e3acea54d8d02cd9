"""What an HL7 v2 message says: orders (ORM, OMI, OMG), reports (ORU) and merges of patients (ADT A40)."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import hl7
from django.utils import timezone

from errors import UserError
from studies.importing.records import Contribution, Details
from studies.importing.values import dates_in, sex_in
from studies.models import ReportVersion
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.reports.markup import plain_text
from studies.reports.sections import refuse_long_report
from studies.reports.versions import author_digest, new_version
from studies.tables.encodings import decoded

Status = ReportVersion.Status
ORDERS = ("ORM", "OMI", "OMG")
STATUSES = {"F": Status.FINAL, "C": Status.CORRECTED, "": ""} | dict.fromkeys("PRA", Status.PRELIMINARY)
"""Of OBR-25 or OBX-11. A result with any other, such as a cancelled one, is no report."""
OTHER_MODALITIES = {"CT", "MR", "NMR", "US", "RUS", "CUS", "OUS", "VUS", "NM", "NMS", "PT", "MG", "LAB", "EC", "CTH"}
SECTIONS = {
    "IMP": "IMPRESSION",
    "19005-8": "IMPRESSION",
    "59776-5": "FINDINGS",
    "ADT": "ADDENDUM",
    "55107-7": "ADDENDUM",
}
STAT = {"S", "A", "STAT", "ASAP"}
OWN_REPORT = "Overread is research software"


@dataclass
class MessageContent:
    contributions: list[Contribution] = field(default_factory=list)
    merges: list[tuple[Identifiers, Identifiers]] = field(default_factory=list)
    """The patient who stays, and the one who turns out to be them."""


def text_of(frame: bytes) -> str:
    """By MSH-18, else as any text file is read."""
    header = frame.splitlines()[0].decode("latin-1") if frame else ""
    named = "".join(header.split(header[3:4] or "|")[17:18]).removeprefix("UNICODE ")
    codec = f"iso{named.replace('/', '-')}" if named.startswith("8859/") else named
    try:
        return frame.decode(codec) if named not in ("", "ASCII", "UNICODE") else str(decoded(frame) or "")
    except (LookupError, UnicodeError):
        raise UserError("Its text is not in the character set that MSH-18 names, or that set is unknown.") from None


def parsed(text: str) -> hl7.Message:
    lines = text.replace("\0", "").replace("\r\n", "\r")
    try:
        message = hl7.parse(lines if "\r" in lines else lines.replace("\n", "\r"))
        if value(message.segment("MSH"), 9):
            return message
    except (hl7.ParseException, LookupError, AssertionError, ValueError):
        pass
    raise UserError("It is no HL7 v2 message: it lacks a header with its type.")


def value(segment: Any, number: int, component: int = 1, repeat: int = 1, part: int = 1) -> str:
    """As it was sent, escapes and all. Empty where it is missing."""
    try:
        found = segment[number]
        for index, separator in zip((repeat, component, part), segment.separators[2:], strict=True):
            found = str(found).split(separator)[index - 1]
    except (IndexError, TypeError):
        return ""
    return "" if found == '""' else str(found)


def read(message: hl7.Message, origin: str = "") -> MessageContent:
    kind, event = (value(message[0], 9, component) for component in (1, 2))
    if kind not in (*ORDERS, "ORU", "ADT"):
        raise UserError("Only orders, results and ADT messages are taken.")
    said = MessageContent()
    for group in _groups(message, "MRG" if kind == "ADT" else "OBR"):
        if kind != "ADT":
            said.contributions += filter(None, [Examination(message, group).contribution(kind == "ORU", origin)])
        elif event in ("A40", "A34", "A18"):
            ids = (_plain(message, group["PID"][0], 3), _plain(message, group["MRG"][0], 1))
            if not all(ids):
                raise UserError("Its merge lacks an id in PID-3 or MRG-1.")
            said.merges.append((Identifiers(ids[0]), Identifiers(ids[1])))
    if kind != "ADT" and not any(str(segment[0]) == "OBR" for segment in message):
        raise UserError("It has no OBR segment.")
    return said


Group = dict[str, list[Any]]


def _groups(message: hl7.Message, leader: str) -> list[Group]:
    """Each leading segment with those after it, and the PID, ORC and timing before it."""
    groups: list[Group] = []
    before: Group = {"PID": [None], "ORC": [None], "TQ1": [None]}
    is_open = False
    for segment in message:
        if (name := str(segment[0])) == leader:
            groups.append(before | {name: [segment]})
            is_open = True
        elif name in ("PID", "ORC") or (name == "TQ1" and not is_open):
            before, is_open = before | {"TQ1": [None], name: [segment]}, False
        elif is_open:
            groups[-1][name] = [*filter(None, groups[-1].get(name, [])), segment]
    return groups


def _plain(message: hl7.Message, segment: Any, number: int, component: int = 1, part: int = 1) -> str:
    return str(message.unescape(value(segment, number, component, part=part))).strip()


@dataclass(frozen=True)
class Examination:
    message: hl7.Message
    group: Group

    def at(self, name: str, number: int, component: int = 1, part: int = 1) -> str:
        return _plain(self.message, self.group.get(name, [None])[0], number, component, part)

    def contribution(self, is_result: bool, origin: str) -> Contribution | None:
        """None for what is of no use here: another modality, a cancelled order, a result without a text."""
        if self.at("OBR", 24) in OTHER_MODALITIES or self.at("ORC", 1) in ("CA", "OC", "DC", "OD"):
            return None
        known = self._identifiers()
        if not (known.patient_id and (known.accession or known.study_uid)):
            raise UserError("It lacks a patient id (PID-3), or an accession number (OBR-18 or OBR-3).")
        reasons = dict.fromkeys(filter(None, (self.at("OBR", 31, 2) or self.at("OBR", 31), self.at("OBR", 13))))
        notes = Details(clinical_notes=plain_text(" ".join(reasons)))
        if is_result:
            versions = list(self._versions())
            return Contribution(origin, Claim.of(known), versions, Details(), notes, known) if versions else None
        priority = self.at("TQ1", 9) or self.at("OBR", 27, 6) or self.at("ORC", 7, 6) or self.at("OBR", 5)
        notes.attributes = {"priority": "stat" if priority.upper() in STAT else "routine"} if priority else {}
        return Contribution(origin, Claim.of(known), [], notes, identifiers=known)

    def _identifiers(self) -> Identifiers:
        """No date: an order's is only a plan."""
        staff = [(self.at("OBR", 16, 2), self.at("OBR", 16, 3)), (self.at("OBR", 32, 1, 2), self.at("OBR", 32, 1, 3))]
        return Identifiers(
            patient_id=self.at("PID", 3),
            issuer=self.at("PID", 3, 4),
            patient_name="^".join(self.at("PID", 5, part) for part in (1, 2, 3)).rstrip("^"),
            birth_dates=dates_in(self.at("PID", 7)[:8]),
            sex=sex_in(self.at("PID", 8)),
            accession=self.at("IPC", 1) or self.at("OBR", 18) or self.at("OBR", 3) or self.at("ORC", 3),
            study_uid=self.at("IPC", 3) or self.at("ZDS", 1),
            other_names=tuple(" ".join(name) for name in staff if any(name)),
        )

    def _versions(self) -> Iterator[ReportVersion]:
        lines, section = [], ""
        observations = [each for each in self.group.get("OBX", []) if value(each, 2) in ("TX", "FT", "ST", "")]
        for each in observations:
            heading = SECTIONS.get(value(each, 3, part=2) or value(each, 3), "")
            said = str(each[5]).split(each.separators[2]) if len(each) > 5 else [""]
            if heading not in ("", section) and not said[0].upper().startswith(heading):
                lines.append(f"\n{heading}:")
            lines, section = [*lines, *said], heading
        refuse_long_report(text := "\n".join(lines))
        status = STATUSES.get(self.at("OBR", 25) or self.at("OBX", 11))
        if (text := plain_text(text)) and status is not None and OWN_REPORT not in text:
            version = new_version(text, ReportVersion.Source.HL7, status, self._written())
            version.author = author_digest(self.at("OBR", 32))
            yield version

    def _written(self) -> datetime.datetime | None:
        try:
            written = hl7.parse_datetime(self.at("OBR", 22) or value(self.message[0], 7))
        except ValueError:
            return None
        return timezone.make_aware(written) if written and timezone.is_naive(written) else written

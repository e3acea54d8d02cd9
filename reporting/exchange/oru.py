"""A signed report as an HL7 v2.5.1 result, ORU^R01. With an addendum it is the whole report again, as corrected."""

from datetime import date, datetime

from clients.dimse import TITLE
from clients.mllp import escaped
from reporting.exchange.document import Document

CHEST_X_RAY = "30745-4^XR Chest Views^LN"
REPORT = "18748-4^Diagnostic imaging study^LN"


def result_message(document: Document) -> str:
    subject, signature = document.subject, document.signatures[-1]
    status, accession, signed = "C" if document.addenda else "F", escaped(subject.accession), _stamp(signature.time)
    header = {3: TITLE, 4: escaped(document.organization), 7: signed, 9: "ORU^R01^ORU_R01"}
    header |= {10: signature.uuid.hex[:20], 11: "P", 12: "2.5.1", 18: "UNICODE UTF-8"}
    patient = {
        1: "1",
        3: f"{escaped(subject.patient_id)}^^^{escaped(subject.header.get('IssuerOfPatientID', ''))}".rstrip("^"),
        5: "^".join(map(escaped, subject.patient_name.partition("=")[0].split("^")[:3])),
        7: _stamp(subject.birth_date),
        8: subject.sex[:1].upper(),
    }
    signer = f"&{escaped(signature.family_name or signature.name)}&{escaped(signature.given_name)}"
    request = {1: "1", 3: accession, 4: CHEST_X_RAY, 7: _stamp(subject.study_date), 18: accession, 22: signed}
    lines = [line for heading, text in document.sections() for line in (f"{heading.upper()}:", *text.splitlines(), "")]
    segments = [
        _segment("MSH", {number - 1: text for number, text in (header | {2: "^~\\&"}).items()}),
        _segment("PID", patient),
        _segment("OBR", request | {24: "RAD", 25: status, 32: signer}),
        *(
            _segment("OBX", {1: str(number), 2: "TX", 3: REPORT, 5: escaped(line), 11: status})
            for number, line in enumerate(lines[:-1], 1)
        ),
    ]
    return "".join(segments)


def _segment(name: str, fields: dict[int, str]) -> str:
    return "|".join([name, *(fields.get(number, "") for number in range(1, max(fields) + 1))]) + "\r"


def _stamp(moment: date | None) -> str:
    return format(moment, "%Y%m%d%H%M%S%z" if isinstance(moment, datetime) else "%Y%m%d") if moment else ""

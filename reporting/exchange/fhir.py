"""A signed report as a FHIR R4 DiagnosticReport, which contains its patient, its signers and its study."""

import json
from base64 import b64encode
from html import escape
from typing import Any

from reporting.exchange.document import Document, Signature, Subject, plain_text

Json = dict[str, Any]
TERMS = "http://terminology.hl7.org/CodeSystem"


def diagnostic_report(document: Document) -> Json:
    subject, sections = document.subject, document.sections()
    signers = list({signature.name: signature for signature in document.signatures}.values())
    practitioners = [_practitioner(signer, f"signer-{number}") for number, signer in enumerate(signers, 1)]
    labels = [_coding(f"{TERMS}/v3-ActReason", "HTEST", "test health data")] * document.simulated
    labels += [_coding(f"{TERMS}/v3-ObservationValue", "PSEUDED", "pseudonymized")] * subject.is_pseudonymous
    # Many systems show the conclusion alone, so it carries the warning and the corrections too.
    concluding = ("Warning", "Addendum", "Impression" if plain_text(document.impression) else "Findings")
    text = _text(sections)
    return _without_empty(
        {
            "resourceType": "DiagnosticReport",
            "id": str(document.signature.uuid),
            "meta": {"versionId": str(len(document.signatures)), "security": labels},
            "language": "en",
            "text": {"status": "additional", "div": _narrative(sections)},
            "contained": [_patient(subject), _imaging_study(subject), *practitioners],
            "identifier": [{"system": "urn:ietf:rfc:3986", "value": document.signature.uuid.urn}],
            "status": "preliminary" if document.simulated else "appended" if document.addenda else "final",
            "category": [{"coding": [_coding(f"{TERMS}/v2-0074", "RAD", "Radiology")]}],
            "code": {"coding": [_coding("http://loinc.org", "18748-4", "Diagnostic imaging study")]},
            "subject": {"reference": "#patient"},
            "effectiveDateTime": str(subject.study_date or ""),
            "issued": document.signatures[-1].time.isoformat(timespec="seconds"),
            "performer": [{"display": document.organization}],
            "resultsInterpreter": [{"reference": f"#{one['id']}"} for one in practitioners],
            "imagingStudy": [{"reference": "#study"}],
            "conclusion": _text([section for section in sections if section[0] in concluding]),
            "presentedForm": [{"contentType": "text/plain; charset=utf-8", "data": b64encode(text.encode()).decode()}],
        }
    )


def encoded(document: Document) -> bytes:
    return json.dumps(diagnostic_report(document), ensure_ascii=False, indent=2).encode() + b"\n"


def _patient(subject: Subject) -> Json:
    family, *others = plain_text(subject.patient_name).partition("=")[0].split("^")
    return {
        "resourceType": "Patient",
        "id": "patient",
        "identifier": [_identifier("MR", subject.patient_id, subject.header.get("IssuerOfPatientID", ""))],
        "name": [] if subject.is_pseudonymous else [{"family": family, "given": others[:2]}],
        "gender": subject.sex,
        "birthDate": str(subject.birth_date or ""),
    }


def _imaging_study(subject: Subject) -> Json:
    uid = {"system": "urn:dicom:uid", "value": f"urn:oid:{subject.study_uid}"}
    return {
        "resourceType": "ImagingStudy",
        "id": "study",
        "identifier": [uid, _identifier("ACSN", subject.accession)],
        "status": "available",
        "subject": {"reference": "#patient"},
    }


def _practitioner(signature: Signature, name: str) -> Json:
    human = {"text": signature.name, "family": signature.family_name, "given": [signature.given_name]}
    return {"resourceType": "Practitioner", "id": name, "name": [human]}


def _identifier(kind: str, value: str, issuer: str = "") -> Json:
    coding = {"system": f"{TERMS}/v2-0203", "code": kind}
    return {"type": {"coding": [coding]}, "value": value, "assigner": {"display": issuer}} if value else {}


def _coding(system: str, code: str, display: str) -> Json:
    return {"system": system, "code": code, "display": display}


def _text(sections: list[tuple[str, str]]) -> str:
    return "\n\n".join(f"{heading.upper()}: {text}" for heading, text in sections)


def _narrative(sections: list[tuple[str, str]]) -> str:
    parts = (f"<h2>{heading}</h2><p>{'<br/>'.join(escape(text).splitlines())}</p>" for heading, text in sections)
    return f'<div xmlns="http://www.w3.org/1999/xhtml" lang="en" xml:lang="en">{"".join(parts)}</div>'


def _without_empty(value: Any) -> Any:
    """FHIR allows no empty string, list or object."""
    if isinstance(value, dict):
        return {name: kept for name, part in value.items() if (kept := _without_empty(part))}
    if isinstance(value, list):
        return [kept for part in value if (kept := _without_empty(part))]
    return plain_text(value)

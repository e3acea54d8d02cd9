"""A signed report as DICOM SR, laid out after TID 2000. One version always gives the same bytes."""

import io
import re
import warnings
from datetime import date
from uuid import uuid5

from highdicom import sr
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import EnhancedSRStorage, SecondaryCaptureImageStorage

from reporting.exchange.document import Document, ImageReference, Signature, Subject, plain_text, uid_of
from studies.pacs.pulling import MANUFACTURER

warnings.filterwarnings("ignore", module="highdicom")  # It quotes a patient's name that has only one part.

SERIES_NUMBER = 900
CONTAINS, CONTEXT = sr.RelationshipTypeValues.CONTAINS, sr.RelationshipTypeValues.HAS_OBS_CONTEXT
SECTIONS = {
    "Addendum": (codes.cid7001.Addendum, codes.DCM.Comment),
    "History": (codes.cid7001.History, codes.cid7002.History),
    "Findings": (codes.cid7001.Findings, codes.cid7002.Finding),
    "Impression": (codes.cid7001.Impressions, codes.cid7002.Impression),
}
"""The concept of each section's container, and of the text in it. Other sections are comments on the whole."""


def structured_report(document: Document) -> Dataset:
    """A report with addenda is a further instance of the same series, which names the one that it replaces."""
    subject, time = document.subject, document.signatures[-1].time
    stand_in = ImageReference(SecondaryCaptureImageStorage, subject.study_uid, subject.study_uid)
    report = sr.EnhancedSR(
        evidence=[_evidence(subject, image) for image in subject.images or [stand_in]],
        content=_content(document),
        series_instance_uid=_series_uid(document),
        series_number=SERIES_NUMBER,
        sop_instance_uid=uid_of(document.signatures[-1].uuid),
        instance_number=len(document.signatures),
        manufacturer=MANUFACTURER,
        is_complete=True,
        is_final=not document.simulated,
        previous_versions=[_reference_to(document.previous)] if document.previous else None,
        specific_character_set="ISO_IR 192",
        series_description="SIMULATED report" if document.simulated else "Signed report",
        content_date=time.date(),
        content_time=time.time(),
    )
    if not subject.images:
        del report.CurrentRequestedProcedureEvidenceSequence  # highdicom asks for an image, and pictures have no UID.
    if not document.simulated:
        # highdicom takes one observer, and dates the verification now.
        report.VerificationFlag = "VERIFIED"
        report.VerifyingObserverSequence = [_verifier(one, document.organization) for one in document.signatures]
    report.InstanceCreationDate, report.InstanceCreationTime = report.ContentDate, report.ContentTime
    report.TimezoneOffsetFromUTC = f"{time:%z}"
    report.pop("ContributingEquipmentSequence", None)  # It holds the time of export.
    return report


def encoded(document: Document) -> bytes:
    content = io.BytesIO()
    structured_report(document).save_as(content, enforce_file_format=True)
    return content.getvalue()


def _content(document: Document) -> Dataset:
    items = [*sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English"))]
    if not document.simulated:
        items.append(sr.PnameContentItem(codes.DCM.PersonObserverName, _person_name(document.signature), CONTEXT))
    for heading, text in document.sections():
        value = text.replace("\n", "\r\n")
        if heading in SECTIONS:
            container, concept = SECTIONS[heading]
            section = sr.ContainerContentItem(container, is_content_continuous=False, relationship_type=CONTAINS)
            section.ContentSequence = sr.ContentSequence([sr.TextContentItem(concept, value, CONTAINS)])
            items.append(section)
        else:
            # As context, the signature is not taken for a part of the impression by whoever reads the SR again.
            items.append(
                sr.TextContentItem(
                    codes.DCM.Comment, value, CONTEXT if heading in ("Communication", "Signature") else CONTAINS
                )
            )
    root = sr.ContainerContentItem(codes.cid7000.DiagnosticImagingReport, is_content_continuous=False)
    root.ContentSequence = sr.ContentSequence(items)
    return root


def _evidence(subject: Subject, image: ImageReference) -> Dataset:
    """All that highdicom copies of an image. Made from text, so that no other character set's bytes come along."""
    evidence = Dataset()
    for keyword, value in {"StudyID": "", "StudyTime": None, "ReferringPhysicianName": "", **subject.header}.items():
        setattr(evidence, keyword, value)
    evidence.PatientID, evidence.PatientName = subject.patient_id, subject.patient_name
    evidence.PatientBirthDate, evidence.StudyDate = _day(subject.birth_date), _day(subject.study_date)
    evidence.PatientSex = subject.sex[:1].upper()
    evidence.AccessionNumber, evidence.StudyInstanceUID = subject.accession, subject.study_uid
    evidence.SOPClassUID, evidence.SOPInstanceUID = image.sop_class_uid, image.instance_uid
    evidence.SeriesInstanceUID = image.series_uid
    return evidence


def _reference_to(document: Document) -> Dataset:
    reference = Dataset()
    reference.StudyInstanceUID, reference.SeriesInstanceUID = document.subject.study_uid, _series_uid(document)
    reference.SOPClassUID, reference.SOPInstanceUID = EnhancedSRStorage, uid_of(document.signatures[-1].uuid)
    return reference


def _verifier(signature: Signature, organization: str) -> Dataset:
    verifier = Dataset()
    verifier.VerifyingObserverName = _person_name(signature)
    verifier.VerifyingOrganization = _one_value(organization)
    verifier.VerificationDateTime = f"{signature.time:%Y%m%d%H%M%S%z}"
    verifier.VerifyingObserverIdentificationCodeSequence = []
    return verifier


def _series_uid(document: Document) -> str:
    return uid_of(uuid5(document.signature.uuid, "series"))


def _person_name(signature: Signature) -> str:
    return f"{_one_value(signature.family_name, 40)}^{_one_value(signature.given_name, 23)}"


def _one_value(text: str, longest: int = 64) -> str:
    """Without the characters that part values and names."""
    return re.sub(r"[\\^=\n]", " ", plain_text(text)).encode()[:longest].decode(errors="ignore")


def _day(day: date | None) -> str | None:
    return day.isoformat().replace("-", "") if day else None

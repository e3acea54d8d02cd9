"""From the database and a study's files to the document that leaves. Only a signed report can become one."""

import re
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from pydicom.dataset import Dataset

from errors import UserError
from reporting.exchange.document import Correction, Document, ImageReference, Signature, Subject
from reporting.review.models import Addendum, DraftOutcome, SignedReport
from studies.datasets.pseudonyms import uid_pseudonym
from studies.images.dicom_files import is_dicom, read_header
from studies.importing.dicom.deidentification import deidentify
from studies.importing.dicom.headers import text_of
from studies.models import Identity, Study

REPEATED = ("IssuerOfPatientID", "StudyID", "StudyDescription", "ReferringPhysicianName", "PatientIdentityRemoved")
ORIGINS = {
    DraftOutcome.UNCHANGED: "The model {} wrote its draft, which was signed unchanged.",
    DraftOutcome.EDITED: "The model {} wrote its draft, which the signer edited.",
    DraftOutcome.REJECTED: "It was written by hand, after a draft by the model {} was rejected.",
    DraftOutcome.BY_HAND: "It was written by hand.",
}


def document_of(report: SignedReport, addenda: list[Addendum] | None = None) -> Document:
    """With all its addenda, unless the ones of an earlier version are given."""
    addenda = list(report.addenda.all()) if addenda is None else addenda
    return Document(
        subject=subject_of(report.study),
        history=report.study.clinical_notes,
        findings=report.findings,
        impression=report.impression,
        origin=ORIGINS[DraftOutcome(report.outcome)].format(report.model_name),
        signature=_signature(report),
        organization=settings.ORGANIZATION,
        addenda=[Correction(addendum.text, _signature(addendum)) for addendum in addenda],
        simulated=report.simulated,
        communication=str(getattr(report, "communication", "")),
    )


def subject_of(study: Study) -> Subject:
    headers = _headers(study)
    first = headers[0] if headers else Dataset()
    header = {keyword: text for keyword in REPEATED if (text := text_of(first, keyword))}
    if re.fullmatch(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", time := text_of(first, "StudyTime")):
        header["StudyTime"] = time
    identity = Identity.objects.filter(study=study).first()
    known = identity or Identity(patient_id=study.patient.key, patient_name=study.patient.key, date=study.date)
    uid = known.study_uid or text_of(first, "StudyInstanceUID") or uid_pseudonym(f"{study.dataset_id}/{study.key}")
    images = (_reference(one) for one in headers if text_of(one, "StudyInstanceUID") == uid)
    return Subject(
        study_uid=uid,
        patient_id=known.patient_id,
        patient_name=known.patient_name,
        birth_date=known.birth_date,
        sex=study.sex,
        accession=known.accession,
        study_date=known.date,
        is_pseudonymous=identity is None,
        images=[image for image in images if all(vars(image).values())],
        header=header,
    )


def _headers(study: Study) -> list[Dataset]:
    headers = []
    for image in study.images.order_by("pk"):
        with suppress(UserError):  # The report stands without a file that has gone.
            if is_dicom(image.path):
                headers.append(header := read_header(image.path))
                if not study.dataset.clinical and Path(image.location).is_absolute():
                    deidentify(header, study.patient.key)  # It was indexed where it lies, identifiers and all.
    return headers


def _reference(header: Dataset) -> ImageReference:
    return ImageReference(*(text_of(header, name) for name in ("SOPClassUID", "SeriesInstanceUID", "SOPInstanceUID")))


def _signature(signed: SignedReport | Addendum) -> Signature:
    """The name is the one at signing. It is parted into family and given name only while the account still fits it."""
    user, name = signed.signer, signed.signer_name
    fits = user.last_name and name.startswith(user.get_full_name())
    family, given = (user.last_name, user.first_name) if fits else (name, "")
    return Signature(signed.uuid, family, given, name, timezone.localtime(signed.signed))

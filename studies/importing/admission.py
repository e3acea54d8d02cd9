"""Reading a study's image files: each is checked, de-identified and stored, or refused with the reason.

Nothing here touches the database, so several threads can do it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from jobs.errors import UserError, known_cause
from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import patient_pseudonym, study_pseudonym
from studies.images.dicom_files import is_dicom, read_header
from studies.images.storage import file_digest
from studies.importing.dicom import headers
from studies.importing.dicom.radiographs import objection_to
from studies.importing.image_files import ImageIngestion, Withheld
from studies.importing.models import Outcome, SourceFile
from studies.importing.records import Identifiers, ImageFile, StudyRecord
from studies.importing.tree import real_path
from studies.models import Image


@dataclass
class AdmittedFile:
    path: str
    outcome: Outcome = Outcome.IMPORTED
    reason: str = ""
    stamp: str = ""
    image: Image | None = None
    """Unsaved. None for a file that an earlier run imported."""
    replaces: int | None = None
    """The image that an earlier version of this file became."""
    uid: str = ""
    is_report: bool = False


@dataclass
class Admitted:
    record: StudyRecord
    files: list[AdmittedFile]
    split_name: str
    """What decides the split. No pseudonym, so that the same files are split alike in every installation."""

    @property
    def imported(self) -> list[AdmittedFile]:
        return [file for file in self.files if file.outcome == Outcome.IMPORTED]


@dataclass(frozen=True)
class Admission:
    root: Path
    images: ImageIngestion

    def admit(self, record: StudyRecord, earlier: Mapping[str, SourceFile]) -> Admitted:
        """Completes the record with its keys, and with what its headers add."""
        public_patient, files = record.patient_key, [AdmittedFile(image.path) for image in record.images]
        _derive_keys(record)
        for image, file in zip(record.images, files, strict=True):
            try:
                self._admit_file(record, image, file, earlier.get(image.path))
            except Withheld as withheld:
                file.outcome, file.reason = withheld.outcome, withheld.reason
            except UserError as error:
                file.outcome, file.reason = Outcome.SKIPPED, str(error)
            except Exception as error:  # One bad file never stops an import. Its words may quote the header.
                if known_cause(error):
                    raise
                file.outcome, file.reason = Outcome.SKIPPED, f"It could not be read ({type(error).__name__})."
        record.patient_key = record.patient_key or record.key
        known = record.identifiers
        names = (public_patient, original_patient(known), known.study_uid, known.accession, known.study_name)
        return Admitted(record, files, next(filter(None, (*names, *(file.path for file in files))), ""))

    def _admit_file(self, record: StudyRecord, image: ImageFile, file: AdmittedFile, last: SourceFile | None) -> None:
        path = real_path(self.root, image.path)
        status = path.stat()
        file.stamp = f"{status.st_size}:{status.st_mtime_ns}:{self.images.in_place:d}"
        unchanged = last is not None and last.stamp == file.stamp
        previous = last.image if last and last.image and _may_be_its_study(record, last.image) else None
        if previous and unchanged and previous.path.exists():
            record.key, record.patient_key = previous.study.key, previous.study.patient.key
            if record.report and is_dicom(path):
                record.identifiers.fill_from(headers.identifiers_of(read_header(path)))
            return
        file.replaces = previous.pk if previous else None
        was_rejected = bool(last and unchanged and last.outcome == Outcome.REJECTED)
        if not is_dicom(path):
            # Another folder may use the same file names for other studies, so the content is part of the name.
            own_key = study_pseudonym(f"{record.patient_key}/{bare_name(image.path)}/{file_digest(path)}")
            file.image = self.images.picture(image, path, was_rejected)
            record.key = record.key or (previous.study.key if previous else own_key)
            return
        header = read_header(path)
        identifiers = headers.identifiers_of(header)
        record.key = record.key or _study_key(identifiers) or study_pseudonym(file_digest(path))
        if headers.is_report(header):
            file.is_report = True
            raise UserError("A structured report, not an image.")
        if objection := objection_to(header):
            raise UserError(objection)
        record.identifiers.fill_from(identifiers)
        _derive_keys(record)
        file.uid = headers.text_of(header, "SOPInstanceUID")
        file.image = self.images.dicom(image, path, record.patient_key or record.key, was_rejected)
        record.details.fill_from(headers.details_of(header))


def original_patient(identifiers: Identifiers) -> str:
    """A name alone does not tell patients apart: anonymisers give one name to all."""
    if identifiers.patient_id:
        return identifiers.patient_id
    return f"{identifiers.patient_name} {identifiers.birth_date}" if identifiers.birth_date else ""


def _derive_keys(record: StudyRecord) -> None:
    record.key = record.key or _study_key(record.identifiers)
    if not record.patient_key and (patient := original_patient(record.identifiers)):
        record.patient_key = patient_pseudonym(patient)


def _study_key(identifiers: Identifiers) -> str:
    if identifiers.study_uid:
        return study_pseudonym(identifiers.study_uid)
    # Some tables count each patient's studies from 1.
    name = identifiers.accession or identifiers.study_name
    return study_pseudonym(f"{identifiers.patient_id}/{name}") if name else ""


def _may_be_its_study(record: StudyRecord, image: Image) -> bool:
    return record.key in ("", image.study.key) and record.patient_key in ("", image.study.patient.key)

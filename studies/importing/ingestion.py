"""Reading a record's files: first their headers, to learn whose they are, and then their pixels.

Nothing here touches the database, so several threads can do it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from errors import UserError, known_cause
from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import study_pseudonym
from studies.images.dicom_files import is_dicom, read_header
from studies.images.storage import file_digest
from studies.importing.dicom import headers
from studies.importing.dicom.radiographs import objection_to
from studies.importing.image_files import ImageIngestion, Withheld
from studies.importing.models import FileOutcome, SourceFile
from studies.importing.records import Contribution, Details, ListedImage, StudyRecord
from studies.importing.tree import real_path
from studies.models import Image, ReportVersion
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.person import Difference
from studies.reports.versions import new_version


@dataclass
class AdmittedFile:
    listed: ListedImage
    outcome: FileOutcome = FileOutcome.IMPORTED
    reason: str = ""
    stamp: str = ""
    header: Identifiers | None = None
    """None for a picture."""
    details: Details = field(default_factory=Details)
    uid: str = ""
    is_report: bool = False
    previous: Image | None = None
    """What an earlier import made of a file at this path."""
    image: Image | None = None
    """Unsaved. None for a file that is unchanged since then."""

    @property
    def path(self) -> str:
        return self.listed.path

    @property
    def replaces(self) -> int | None:
        return self.previous.pk if self.previous else None


@dataclass
class Admitted:
    """A record whose files all agree with it on whose study it is."""

    record: StudyRecord
    files: list[AdmittedFile]
    disputed: tuple[Contribution, list[Difference]] | None = None
    """The row that listed these files, where their headers contradict it."""

    def __post_init__(self) -> None:
        self.is_published = bool(self.record.key)
        self.known = Identifiers()
        for header in (file.header for file in self.files if file.header):
            self.known.fill_from(header)
        self.known.fill_from(self.record.identifiers)
        self.claim = Claim.of(self.known)
        if self.record.patient_key:  # A published collection's word on its own patients stands.
            self.claim = replace(self.claim, person=self.claim.person.for_cleaning(), keys=(), public_key="")

    @property
    def imported(self) -> list[AdmittedFile]:
        return [file for file in self.files if file.outcome == FileOutcome.IMPORTED]

    @property
    def origin(self) -> str:
        return self.record.origin or next((file.path for file in self.files), self.record.key)

    @property
    def split_name(self) -> str:
        """What decides the split. No pseudonym, so that the same files are split alike in every installation."""
        known = self.known
        names = (self.record.patient_key, known.patient, known.study_uid, known.accession, known.study_name)
        return next(filter(None, (*names, *(file.path for file in self.files))), "")

    def contribution(self) -> Contribution:
        record, from_headers = self.record, Details()
        for file in self.imported:
            from_headers.fill_from(file.details)
        published = [new_version(record.report, ReportVersion.Source.COLLECTION)] if record.report else []
        return Contribution(
            self.origin, self.claim, record.versions + published, record.details, from_headers, self.known
        )

    def refuse(self, reason: str) -> None:
        self.record.needs_image = True
        for file in self.files:
            file.outcome, file.reason = FileOutcome.SKIPPED, reason


@dataclass(frozen=True)
class Ingestion:
    root: Path
    images: ImageIngestion

    def identify(self, record: StudyRecord) -> list[Admitted]:
        """A file whose header contradicts the row that lists it comes in by itself, under that header."""
        row, agreeing, apart = Claim.of(record.identifiers), [], []
        for file in map(self._with_header, record.images):
            if file.header and not record.key and (differences := row.differences(Claim.of(file.header))):
                own = StudyRecord(images=[file.listed], split=record.split, needs_image=True)
                said = Contribution(record.origin, row, record.versions, record.details)
                apart.append(Admitted(own, [file], (said, differences)))
            else:
                agreeing.append(file)
        return [Admitted(record, agreeing), *apart] if agreeing or not apart else apart

    def admit(self, one: Admitted, patient_key: str, earlier: Mapping[str, SourceFile]) -> Admitted:
        """Reads and stores the files that are new or changed, and gives the record the key of a new study."""
        record = one.record
        record.key = record.key or study_key(one.known)
        for file in one.imported:
            with _blamed_on(file):
                self._admit_file(record, file, patient_key, earlier.get(file.path))
        return one

    def _with_header(self, listed: ListedImage) -> AdmittedFile:
        file, path = AdmittedFile(listed), real_path(self.root, listed.path)
        with _blamed_on(file):
            if is_dicom(path):
                header = read_header(path)
                file.is_report = headers.is_report(header)
                if file.is_report:
                    raise UserError("A structured report, not an image.")
                file.header, file.details = headers.identifiers_of(header), headers.details_of(header)
                file.uid = headers.text_of(header, "SOPInstanceUID")
                if objection := objection_to(header):
                    raise UserError(objection)
        return file

    def _admit_file(self, record: StudyRecord, file: AdmittedFile, patient_key: str, last: SourceFile | None) -> None:
        path = real_path(self.root, file.path)
        status = path.stat()
        file.stamp = f"{status.st_size}:{status.st_mtime_ns}:{self.images.in_place:d}"
        unchanged = last is not None and last.stamp == file.stamp
        file.previous = last.image if last else None
        if file.previous and unchanged and file.previous.path.exists():
            record.key = record.key or file.previous.study.key
            return
        was_rejected = bool(last and unchanged and last.outcome == FileOutcome.REJECTED)
        if file.header:
            record.key = record.key or study_pseudonym(file_digest(path))
            file.image = self.images.dicom(file.listed, path, patient_key or record.key, was_rejected)
        else:
            file.image = self.images.picture(file.listed, path, was_rejected)
            # Another folder may use the same file names for other studies, so the content is part of the name.
            record.key = record.key or study_pseudonym(f"{patient_key}/{bare_name(file.path)}/{file_digest(path)}")


def study_key(known: Identifiers) -> str:
    if known.study_uid:
        return study_pseudonym(known.study_uid)
    # Some tables count each patient's studies from 1.
    name = known.accession or known.study_name
    return study_pseudonym(f"{known.patient_id}/{name}") if name else ""


@contextmanager
def _blamed_on(file: AdmittedFile) -> Iterator[None]:
    """One bad file never stops an import."""
    try:
        yield
    except Withheld as withheld:
        file.outcome, file.reason = withheld.outcome, withheld.reason
    except UserError as error:
        file.outcome, file.reason = FileOutcome.SKIPPED, str(error)
    except Exception as error:
        if known_cause(error):
            raise
        # Its own words may quote the header.
        file.outcome, file.reason = FileOutcome.SKIPPED, f"It could not be read ({type(error).__name__})."

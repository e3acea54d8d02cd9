"""What a DICOM header says about its patient and its study."""

import re

from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue

from studies.images.dicom_files import kind_of
from studies.importing.records import Details
from studies.importing.values import age_in, age_on, dates_in, is_blank, sex_in, time_in
from studies.patients.identifiers import Identifiers

REPORT_CLASSES = (
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
)
REASONS = (
    "ReasonForStudy", "ReasonForTheRequestedProcedure", "ReasonForTheImagingServiceRequest", "ReasonForVisit",
    "AdditionalPatientHistory", "AdmittingDiagnosesDescription",
)  # fmt: skip
CODED_REASONS = (
    "ReasonForRequestedProcedureCodeSequence", "ReasonForPerformedProcedureCodeSequence", "ReasonForVisitCodeSequence",
    "AdmittingDiagnosesCodeSequence",
)  # fmt: skip
OTHER_NAMES = (
    "OtherPatientNames", "PatientBirthName", "PatientMotherBirthName", "ResponsiblePerson", "ReferringPhysicianName",
    "RequestingPhysician", "PerformingPhysicianName", "PhysiciansOfRecord", "NameOfPhysiciansReadingStudy",
    "OperatorsName", "VerifyingObserverName", "PersonName",
)  # fmt: skip
OTHER_NUMBERS = ("PatientID", "OtherPatientIDs", "AdmissionID", "PatientTelephoneNumbers")


def text_of(dataset: Dataset, keyword: str) -> str:
    """Empty where the element is missing or damaged."""
    try:
        value = dataset.get(keyword)
    except Exception:  # pydicom parses a value when it is first asked for, and fails in many ways.
        return ""
    parts = value if isinstance(value, MultiValue) else [] if value is None else [value]
    return "\\".join(map(str, parts)).replace("\0", "").strip()


def meaning_of(dataset: Dataset, code_sequence: str) -> str:
    return " ".join(text_of(code, "CodeMeaning") for code in items_of(dataset, code_sequence))


def items_of(dataset: Dataset, sequence: str) -> list[Dataset]:
    """None where the sequence is missing or damaged."""
    try:
        return [item for item in dataset.get(sequence) or [] if isinstance(item, Dataset)]
    except Exception:
        return []


def is_report(dataset: Dataset) -> bool:
    return sop_class_of(dataset) in REPORT_CLASSES and not is_about_dose(dataset)


def identifiers_of(dataset: Dataset) -> Identifiers:
    # A report's own date is not its study's.
    moments = ("Study",) if is_report(dataset) else ("Study", "Acquisition", "Content")
    dated = next((name for name in moments if dates_in(text_of(dataset, f"{name}Date"))), "Study")
    observers = [*items_of(dataset, "VerifyingObserverSequence"), *items_of(dataset, "AuthorObserverSequence")]
    issuers = items_of(dataset, "IssuerOfPatientIDQualifiersSequence")
    others = [dataset, *items_of(dataset, "OtherPatientIDsSequence")]
    return Identifiers(
        patient_id=text_of(dataset, "PatientID"),
        issuer=text_of(dataset, "IssuerOfPatientID") or "".join(text_of(one, "UniversalEntityID") for one in issuers),
        patient_name=text_of(dataset, "PatientName"),
        birth_dates=dates_in(text_of(dataset, "PatientBirthDate")),
        sex=sex_in(text_of(dataset, "PatientSex")),
        accession=text_of(dataset, "AccessionNumber"),
        study_uid=text_of(dataset, "StudyInstanceUID"),
        dates=dates_in(text_of(dataset, f"{dated}Date")),
        time=time_in(text_of(dataset, f"{dated}Time")),
        other_names=tuple(name for one in (dataset, *observers) for key in OTHER_NAMES if (name := text_of(one, key))),
        other_numbers=tuple(number for one in others for key in OTHER_NUMBERS if (number := text_of(one, key))),
    )


def indication_of(dataset: Dataset) -> str:
    """Why the examination was asked for, and the history that came with the request. Each is given once."""
    said: dict[str, str] = {}
    for request in (dataset, *items_of(dataset, "RequestAttributesSequence")):
        for text in (*(text_of(request, key) for key in REASONS), *(meaning_of(request, key) for key in CODED_REASONS)):
            said.setdefault(" ".join(text.casefold().split()).rstrip("."), text.replace("\\", ", "))
    return "\n".join(text for text in said.values() if not is_blank(text))


def details_of(dataset: Dataset) -> Details:
    identifiers, age = identifiers_of(dataset), age_in(text_of(dataset, "PatientAge"))
    return Details(
        age=age_on(identifiers.date, identifiers.birth_date) if age is None else age,
        sex=sex_in(text_of(dataset, "PatientSex")),
        race=text_of(dataset, "EthnicGroup"),
        clinical_notes=indication_of(dataset),
    )


def sop_class_of(dataset: Dataset) -> str:
    return text_of(dataset, "SOPClassUID") or text_of(dataset.file_meta, "MediaStorageSOPClassUID")


def is_about_dose(dataset: Dataset) -> bool:
    said = (text_of(dataset, "SeriesDescription"), text_of(dataset, "ImageType"))
    words = " ".join((*said, meaning_of(dataset, "ConceptNameCodeSequence"), kind_of(dataset)))
    return bool(re.search(r"dose[ _](report|info|sheet|record|summary|sr)", words, re.IGNORECASE))

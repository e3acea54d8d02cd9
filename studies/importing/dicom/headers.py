"""What a DICOM header says about its patient and its study."""

import re

from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue

from studies.images.dicom_files import kind_of
from studies.importing.records import Details, Identifiers
from studies.importing.values import age_in, age_on, date_in, sex_in

REPORT_CLASSES = (
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
)


def text_of(dataset: Dataset, keyword: str) -> str:
    """Empty where the element is missing or damaged."""
    try:
        value = dataset.get(keyword)
    except Exception:  # pydicom parses a value when it is first asked for, and fails in many ways.
        return ""
    parts = value if isinstance(value, MultiValue) else [] if value is None else [value]
    return "\\".join(map(str, parts)).replace("\0", "").strip()


def meaning_of(dataset: Dataset, code_sequence: str) -> str:
    return " ".join(text_of(code, "CodeMeaning") for code in dataset.get(code_sequence) or [])


def is_report(dataset: Dataset) -> bool:
    return sop_class_of(dataset) in REPORT_CLASSES and not is_about_dose(dataset)


def identifiers_of(dataset: Dataset) -> Identifiers:
    dates = (date_in(text_of(dataset, keyword)) for keyword in ("StudyDate", "AcquisitionDate", "ContentDate"))
    return Identifiers(
        patient_id=text_of(dataset, "PatientID"),
        patient_name=text_of(dataset, "PatientName"),
        birth_date=date_in(text_of(dataset, "PatientBirthDate")),
        accession=text_of(dataset, "AccessionNumber"),
        study_uid=text_of(dataset, "StudyInstanceUID"),
        date=next(filter(None, dates), None),
    )


def details_of(dataset: Dataset) -> Details:
    identifiers, age = identifiers_of(dataset), age_in(text_of(dataset, "PatientAge"))
    return Details(
        age=age_on(identifiers.date, identifiers.birth_date) if age is None else age,
        sex=sex_in(text_of(dataset, "PatientSex")),
        race=text_of(dataset, "EthnicGroup"),
    )


def sop_class_of(dataset: Dataset) -> str:
    return text_of(dataset, "SOPClassUID") or text_of(dataset.file_meta, "MediaStorageSOPClassUID")


def is_about_dose(dataset: Dataset) -> bool:
    said = (text_of(dataset, "SeriesDescription"), text_of(dataset, "ImageType"))
    words = " ".join((*said, meaning_of(dataset, "ConceptNameCodeSequence"), kind_of(dataset)))
    return bool(re.search(r"dose[ _](report|info|sheet|record|summary|sr)", words, re.IGNORECASE))

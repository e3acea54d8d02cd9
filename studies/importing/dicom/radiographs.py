"""What a DICOM header says about its image: whether it is a radiograph, of what, and in which view."""

import re

from pydicom import uid
from pydicom.dataset import Dataset

from studies.images.dicom_files import kind_of
from studies.importing.dicom.headers import is_about_dose, meaning_of, sop_class_of, text_of
from studies.importing.values import view_in

RADIOGRAPH_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
)
# Digitised films and converted pictures come as secondary captures, often with the modality "other" or none.
RADIOGRAPH_MODALITIES = ("CR", "DX", "DR", "RG", "OT", "SC", "")
DESCRIPTIONS = ("SeriesDescription", "ProtocolName", "StudyDescription")
CHEST = re.compile(r"chest|thora(x|ks)|t[oó]rax|torace|lung|pulmo|poumon|cxr|heart|\bribs?\b|\bbrust", re.IGNORECASE)
OTHER_PART = re.compile(
    r"abdomen|\bkub\b|pelvi|\bhips?\b|spine|skull|\bhead\b|neck|teeth|dental|jaw|shoulder|clavicle|humerus|elbow|arm\b"
    r"|wrist|\bhands?\b|finger|thumb|femur|knee|tibia|\blegs?\b|ankle|foot|feet|\btoes?\b|extremity|breast",
    re.IGNORECASE,
)


def objection_to(dataset: Dataset) -> str:
    """Why this is no radiograph, or ""."""
    sop_class, modality = sop_class_of(dataset), text_of(dataset, "Modality").upper()
    if sop_class == uid.MediaStorageDirectoryStorage:
        return "A DICOMDIR is an index, not a radiograph."
    if is_about_dose(dataset):
        return f"A dose report ({kind_of(dataset)}), not a radiograph."
    is_capture = not sop_class or sop_class.startswith(uid.SecondaryCaptureImageStorage)
    if not (is_capture or sop_class in RADIOGRAPH_CLASSES):
        return f"A DICOM {kind_of(dataset)}, not a radiograph."
    if modality not in RADIOGRAPH_MODALITIES:
        return f"An image of the modality {modality[:8]}, not a radiograph."
    if text_of(dataset, "ConversionType") == "SD":
        return "A scanned document, not a radiograph."
    return ""


def has_burned_in_text(dataset: Dataset) -> bool:
    return text_of(dataset, "BurnedInAnnotation").upper().startswith("Y")


def is_chest(dataset: Dataset) -> bool:
    """By the stated body part, else by the descriptions. An X-ray that says nothing of either is taken for a chest."""
    if part := text_of(dataset, "BodyPartExamined") or meaning_of(dataset, "AnatomicRegionSequence"):
        return bool(CHEST.search(part))
    for description in (text_of(dataset, keyword) for keyword in DESCRIPTIONS):
        if CHEST.search(description) or OTHER_PART.search(description):
            return bool(CHEST.search(description))
    return text_of(dataset, "Modality").upper() not in ("OT", "SC")


def view_of(dataset: Dataset) -> str:
    stated = (text_of(dataset, "ViewPosition"), meaning_of(dataset, "ViewCodeSequence"))
    if view := next(filter(None, map(view_in, (*stated, text_of(dataset, "SeriesDescription")))), ""):
        return view
    along_rows = text_of(dataset, "PatientOrientation")[:1]
    return {"L": "frontal", "R": "frontal", "A": "lateral", "P": "lateral"}.get(along_rows, "")

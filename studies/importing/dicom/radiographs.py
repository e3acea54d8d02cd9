"""What a DICOM header says about its image: whether it is a radiograph, of what, and in which view."""

import re

from pydicom import uid
from pydicom.dataset import Dataset

from studies.images.dicom_files import kind_of
from studies.images.models import Image
from studies.importing.descriptions import SEVERAL_VIEWS, is_placeholder, names_spine, shows_chest, view_in
from studies.importing.dicom.headers import is_about_dose, meaning_of, sop_class_of, text_of

RADIOGRAPH_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
)
# Digitised films and converted pictures come as secondary captures, often with the modality "other" or none.
RADIOGRAPH_MODALITIES = ("CR", "DX", "DR", "RG", "OT", "SC", "")
IMAGE_DESCRIPTIONS = ("SeriesDescription", "AcquisitionDeviceProcessingDescription")
EXAMINATION_DESCRIPTIONS = ("ProtocolName", "PerformedProcedureStepDescription", "StudyDescription")
# SNOMED CT's codes and their older SRT forms (PS3.16 CID 4010 and 4031). Their meanings may be in any language.
VIEW_CODES = {
    **dict.fromkeys(("272479007", "R-40888", "R-10214"), "PA"),
    **dict.fromkeys(("399348003", "R-10206"), "AP"),
    **dict.fromkeys(("399033003", "R-10202"), "frontal"),
    **dict.fromkeys(("399067008", "R-102CD", "399173006", "R-10236", "399198007", "R-10232"), "lateral"),
}
CHEST_CODES = {"816094009", "51185008", "T-D3000"}
ANALYSIS = re.compile(r"\b(ai|ki|ia|cad[ext]?)\b|heat ?map|saliency|result|ergebnis|finding|marked.?up", re.IGNORECASE)
SUBTRACTED = re.compile(r"bone|soft.?tissue|suppress|subtra|knochen|weichteil|enhanc", re.IGNORECASE)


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


def burned_in_mark(dataset: Dataset) -> bool | None:
    """Whether it says that its pixels hold identifying text. None where it says neither."""
    return {"YES": True, "Y": True, "NO": False}.get(text_of(dataset, "BurnedInAnnotation").upper())


def is_chest(dataset: Dataset) -> bool:
    """An X-ray that says nothing of its body part is taken for a chest."""
    if (stated := stated_chest(dataset)) is not None:
        return stated
    return all(map(is_placeholder, _parts(dataset))) and text_of(dataset, "Modality").upper() not in ("OT", "SC")


def stated_chest(dataset: Dataset) -> bool | None:
    """By the body part, else by the descriptions. None where none of them names a part that is known here."""
    if names_spine(text_of(dataset, "SeriesDescription")):  # Some devices file the thoracic spine under the thorax.
        return False
    coded = "chest" if CHEST_CODES.intersection(_codes(dataset, "AnatomicRegionSequence")) else ""
    described = (text_of(dataset, keyword) for keyword in (*IMAGE_DESCRIPTIONS, *EXAMINATION_DESCRIPTIONS))
    verdicts = map(shows_chest, (*_parts(dataset), coded, *described))
    return next((verdict for verdict in verdicts if verdict is not None), None)


def view_of(dataset: Dataset) -> str:
    """What describes the whole examination counts last, and only where it names a lateral view and nothing more."""
    along_rows = text_of(dataset, "PatientOrientation")[:1]
    examination = (text_of(dataset, keyword) for keyword in EXAMINATION_DESCRIPTIONS)
    views = (
        view_in(text_of(dataset, "ViewPosition")),
        *(VIEW_CODES.get(code) for code in _codes(dataset, "ViewCodeSequence")),
        view_in(meaning_of(dataset, "ViewCodeSequence")),
        *(view_in(text_of(dataset, keyword)) for keyword in IMAGE_DESCRIPTIONS),
        {"L": "frontal", "R": "frontal", "A": "lateral", "P": "lateral"}.get(along_rows),
        *("lateral" for text in examination if view_in(text) == "lateral" and not SEVERAL_VIEWS.search(text)),
    )
    return next(filter(None, views), "")


def rank_of(dataset: Dataset) -> Image.Rank:
    image_type, sop_class = text_of(dataset, "ImageType").upper(), sop_class_of(dataset)
    description, is_derived = text_of(dataset, "SeriesDescription").replace("_", " "), "DERIVED" in image_type
    is_secondary = "SECONDARY" in image_type or sop_class.startswith(uid.SecondaryCaptureImageStorage)
    if (is_derived or is_secondary) and ANALYSIS.search(description):
        return Image.Rank.ANALYSIS
    if not text_of(dataset, "PhotometricInterpretation").startswith("MONOCHROME"):
        return Image.Rank.COLOUR
    is_raw = "PROCESSING" in text_of(dataset, "PresentationIntentType").upper()
    if is_raw or sop_class == uid.DigitalXRayImageStorageForProcessing:
        return Image.Rank.FOR_PROCESSING
    if is_secondary or (is_derived and SUBTRACTED.search(description)):
        return Image.Rank.SECONDARY
    return Image.Rank.DERIVED if is_derived else Image.Rank.ORIGINAL


def _parts(dataset: Dataset) -> tuple[str, str]:
    return text_of(dataset, "BodyPartExamined"), meaning_of(dataset, "AnatomicRegionSequence")


def _codes(dataset: Dataset, sequence: str) -> list[str]:
    return [text_of(code, "CodeValue") for code in dataset.get(sequence) or []]

"""Finding the image of which a file is a processed version."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from errors import UserError
from evaluation.quality.degradations import resized
from evaluation.quality.versions import brightness
from studies.datasets.lookup import find_studies
from studies.images.decoding import decode
from studies.images.dicom_files import is_dicom, read_header
from studies.images.radiograph import Radiograph
from studies.models import Dataset, Image

GLIMPSE = (48, 48)
LEAST_LIKENESS = 0.6
SHAPE_TOLERANCE = 0.02


@dataclass(frozen=True)
class VersionMatch:
    image: Image
    original: np.ndarray
    processed: np.ndarray
    """Brightness, at the original's size."""


def match(dataset: Dataset, file: Path, name: str, same_scale: bool) -> VersionMatch:
    """The name or the header gives the study, and the pixels say which of its images."""
    names = [name, *_names_in_header(file)]
    found = find_studies(dataset, names)
    study_id = next((found[name] for name in names if name in found), None)
    if study_id is None:
        raise UserError("No one study has this name. Name the file as its original was named, or by its study's key.")
    processed = decode(file)
    originals = {image: decode(image.path) for image in Image.objects.filter(study=study_id)}
    if not originals:
        raise UserError("Its study has no image to compare it with. Import the original first.")
    likeness = {image: _likeness(processed, original) for image, original in originals.items()}
    image = max(originals, key=lambda image: abs(likeness[image]))
    original = originals[image]
    if same_scale:
        processed = _in_window_of(original, processed)
    _check_fit(processed, original)
    return VersionMatch(image, brightness(original), resized(brightness(processed), original.values.shape))


def _names_in_header(file: Path) -> list[str]:
    if not is_dicom(file):
        return []
    header = read_header(file)
    if str(header.get("BurnedInAnnotation", "")).upper() == "YES":
        raise UserError("It is marked as having burned-in text. Export it without.")
    sources = [item.get("ReferencedSOPInstanceUID") for item in header.get("SourceImageSequence") or []]
    return [str(uid) for uid in (*sources, header.get("SOPInstanceUID"), header.get("StudyInstanceUID")) if uid]


def _in_window_of(original: Radiograph, processed: Radiograph) -> Radiograph:
    """For a file whose numbers mean what the original's do, whatever window and polarity it has itself."""
    if processed.slope * original.slope < 0:
        processed = processed.inverted()
    black, white = (
        (edge * original.slope + original.intercept - processed.intercept) / processed.slope for edge in original.window
    )
    return replace(processed, window=(black, white))


def _check_fit(processed: Radiograph, original: Radiograph) -> None:
    (rows, columns), (original_rows, original_columns) = processed.values.shape, original.values.shape
    if abs(rows * original_columns / (columns * original_rows) - 1) > SHAPE_TOLERANCE:
        raise UserError("It has another shape than its original. Export it uncropped and unpadded.")
    likeness = _likeness(processed, original)
    if likeness <= -LEAST_LIKENESS:
        raise UserError("It is the negative of its original. Invert it, or import it as on the original's scale.")
    if likeness < LEAST_LIKENESS:
        raise UserError("It does not look like any image of the study that it names. Check its name and its window.")


def _likeness(one: Radiograph, other: Radiograph) -> float:
    """The correlation of two small copies, in which noise and blur have averaged out."""
    first, second = (resized(brightness(radiograph), GLIMPSE).ravel() for radiograph in (one, other))
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0

"""The one path from a file to pixels, for the viewer, `render` and the models alike.

A file that cannot be shown raises UserError with the reason. The reason never holds the path, nor a value that could
identify a patient.
"""

from pathlib import Path

from PIL import Image as Pillow
from pydicom.dataset import Dataset

from errors import UserError
from studies.images.dicom_display import as_displayed
from studies.images.dicom_files import is_dicom, read_dicom, read_header
from studies.images.dicom_pixels import stored_values
from studies.images.pictures import decode_picture
from studies.images.radiograph import Radiograph

__all__ = ["DECODING_VERSION", "Radiograph", "decode", "decode_dataset", "decode_with_header", "stored_shape"]

DECODING_VERSION = 2
"""Part of the key of whatever is cached of an image. Raise it when a file comes to look different."""


def decode(path: Path) -> Radiograph:
    return decode_with_header(path)[0]


def stored_shape(path: Path) -> tuple[int, int]:
    """Rows and columns, from the file's header alone."""
    if is_dicom(path):
        header = read_header(path)
        return header.get("Rows", 0), header.get("Columns", 0)
    try:
        with Pillow.open(path) as picture:
            return picture.height, picture.width
    except OSError as error:
        raise UserError("The picture is damaged. Import it again.") from error


def decode_with_header(path: Path) -> tuple[Radiograph, Dataset | None]:
    if is_dicom(path):
        return decode_dataset(dataset := read_dicom(path)), dataset
    return decode_picture(path), None


def decode_dataset(dataset: Dataset) -> Radiograph:
    try:
        return as_displayed(stored_values(dataset), dataset)
    except UserError:
        raise
    except Exception as error:  # pydicom parses a value when it is first asked for, and fails in many ways.
        raise UserError("The header's description of the image is damaged. Export the file again.") from error

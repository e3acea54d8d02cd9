"""PNG, JPEG and the other formats in which datasets are published."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from errors import UserError
from studies.images import limits
from studies.images.radiograph import Radiograph, from_numbers, grey

FORMATS = ("PNG", "JPEG", "TIFF", "JPEG2000", "BMP", "WEBP")

# Overread has its own limit, a little above the size at which Pillow starts to warn.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def decode_picture(path: Path) -> Radiograph:
    """8-bit pictures are shown as they are, deeper ones from their lowest value to their highest."""
    try:
        with Image.open(path, formats=FORMATS) as picture:
            limits.check_pixels(*picture.size)
            if picture.format == "PNG" and picture.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B"):
                return from_numbers(_deep_colour_png(path, picture))
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode.startswith(("I", "F")):
                return from_numbers(np.asarray(picture))
            return Radiograph(np.asarray(picture.convert("L"), dtype=np.uint16), (0, 255))
    except UserError:
        raise
    except Image.DecompressionBombError as error:
        raise limits.too_many_pixels(f"over {2 * (Image.MAX_IMAGE_PIXELS or 0):,}") from error
    except UnidentifiedImageError as error:
        raise UserError(f"{_what_it_is(path)} Use DICOM, PNG, JPEG or TIFF.") from error
    except Exception as error:  # Pillow's decoders raise many types.
        raise UserError("The image is damaged or cut short. Copy it again.") from error


def _deep_colour_png(path: Path, picture: ImageFile.ImageFile) -> np.ndarray:
    """Pillow keeps only the high byte of a 16-bit sample that has colour or alpha, unless it is told another layout."""
    tile = picture.tile[0]
    if tile.args == "LA;16B":
        picture.tile = [tile._replace(args="RGBA")]
        return np.asarray(picture).view(">u2")[..., 0]
    with Image.open(path) as low_bytes:
        low_bytes.tile = [tile._replace(args=str(tile.args).replace("16B", "16L"))]
        return grey(np.asarray(picture, dtype=np.uint16) << 8 | np.asarray(low_bytes))


def _what_it_is(path: Path) -> str:
    with path.open("rb") as file:
        is_pdf = file.read(5) == b"%PDF-"
    return "The file is a PDF, not a radiograph." if is_pdf else "The file is not an image that Overread can read."

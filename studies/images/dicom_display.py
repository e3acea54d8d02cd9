"""From stored values to what is shown (PS3.3 C.11): modality LUT or rescale, window or VOI LUT, inversion, shutter."""

from dataclasses import replace

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw
from pydicom.dataset import Dataset

from studies.images import limits
from studies.images.dicom_files import numbers_of, whole_number
from studies.images.radiograph import WHITE, Radiograph, Spacing, from_numbers

MOST_CLIPPED = 0.99
LEAST_STRETCH = 1.01
EDGES = (
    "ShutterLeftVerticalEdge",
    "ShutterUpperHorizontalEdge",
    "ShutterRightVerticalEdge",
    "ShutterLowerHorizontalEdge",
)
LEAST_LEFT_OPEN = 0.05
"""A shutter that leaves less of the image is a mistake in the header, and is not drawn."""


def as_displayed(stored: np.ndarray, dataset: Dataset) -> Radiograph:
    covered = covered_by_shutter(dataset, stored.shape)
    anatomy = ~(covered | _padding(stored, dataset))
    plain = _modality_transform(_spanning(from_numbers(stored), anatomy), dataset)
    image = _voi_transform(plain, dataset)
    if image is not plain and _is_blank(image, plain, anatomy):
        image = plain
    # A MONOCHROME1 file is required to say INVERSE as well: the two state one fact.
    if dataset.get("PhotometricInterpretation") == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        image = image.inverted()
    if covered.any():
        brightness = whole_number(dataset, "ShutterPresentationValue") / WHITE
        image = replace(image, values=np.where(covered, np.uint16(brightness * image.values.max()), image.values))
    return _with_square_pixels(replace(image, spacing=_spacing(dataset)), dataset)


def _padding(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    if not (ends := numbers_of(dataset, "PixelPaddingValue")[:1]):
        return np.zeros(stored.shape, bool)
    ends += numbers_of(dataset, "PixelPaddingRangeLimit")[:1]
    return (stored >= min(ends)) & (stored <= max(ends))


def _spanning(image: Radiograph, anatomy: np.ndarray) -> Radiograph:
    """Padding, and what a shutter covers, do not stretch the window of a file that has none of its own."""
    if not anatomy.all() and (values := image.values[anatomy]).size and values.min() < values.max():
        return replace(image, window=(float(values.min()), float(values.max())))
    return image


def _is_blank(image: Radiograph, plain: Radiograph, anatomy: np.ndarray) -> bool:
    """Whether the file's window misses its pixels, as one does that was left over from another bit depth."""
    sample = (slice(None, None, 1 + max(anatomy.shape) // 256),) * 2
    before, after = plain.values[sample][anatomy[sample]], image.values[sample][anatomy[sample]]
    if not before.size:
        return False
    between = (before > before.min()) & (before < before.max())  # Borders and markers show in almost any window.
    shown = np.rint(image.brightness_table()[after[between] if between.any() else after] * 255)
    return bool(max(np.mean(shown == 0), np.mean(shown == 255)) > MOST_CLIPPED)


def _with_square_pixels(image: Radiograph, dataset: Dataset) -> Radiograph:
    """The coarser axis is stretched, so that a model, too, sees the chest's true proportions."""
    spacing = image.spacing
    pair = [spacing.down, spacing.across] if spacing else numbers_of(dataset, "PixelAspectRatio")
    if len(pair) != 2 or min(pair) <= 0 or max(pair) / min(pair) < LEAST_STRETCH:
        return image
    rows, columns = (round(count * size / min(pair)) for count, size in zip(image.values.shape, pair, strict=True))
    limits.check_pixels(columns, rows)
    stretched = Pillow.fromarray(image.values).resize((columns, rows), Pillow.Resampling.BILINEAR)
    if spacing:
        down, across = np.multiply(pair, image.values.shape) / (rows, columns)
        spacing = replace(spacing, down=float(down), across=float(across))
    return replace(image, values=np.asarray(stretched), spacing=spacing)


def _modality_transform(image: Radiograph, dataset: Dataset) -> Radiograph:
    if (table := _lookup_table(image, dataset, "ModalityLUTSequence")) is not None:
        black, white = image.window
        shown = table[0][int(black) : int(white) + 1]
        return Radiograph(table[0][image.values], (float(shown.min()), float(shown.max())))
    slope = next(iter(numbers_of(dataset, "RescaleSlope")), 1.0) or 1.0
    intercept = next(iter(numbers_of(dataset, "RescaleIntercept")), 0.0)
    image = replace(image, slope=image.slope * slope, intercept=image.intercept * slope + intercept)
    return image.inverted() if slope < 0 else image


def _voi_transform(image: Radiograph, dataset: Dataset) -> Radiograph:
    """A straight window is left for the reader to move. A curve is applied here, at 16 bits."""
    if (table := _lookup_table(image, dataset, "VOILUTSequence")) is not None:
        return Radiograph(table[0][image.values], table[1])
    centres, widths = numbers_of(dataset, "WindowCenter"), numbers_of(dataset, "WindowWidth")
    if not centres or not widths or widths[0] <= 0:
        return image
    centre, width = centres[0], widths[0]
    function = str(dataset.get("VOILUTFunction") or "LINEAR").upper()
    if function == "SIGMOID":
        curve = (1 + np.tanh(2 * (_levels(image) - centre) / width)) / 2
        return Radiograph(np.rint(curve * WHITE).astype(np.uint16)[image.values], (0, WHITE))
    if function != "LINEAR_EXACT" and width >= 1:
        centre, width = centre - 0.5, width - 1
    black, white = ((edge - image.intercept) / image.slope for edge in (centre - width / 2, centre + width / 2))
    return replace(image, window=(black, white))


def _levels(image: Radiograph) -> np.ndarray:
    return np.arange(int(image.values.max()) + 1) * image.slope + image.intercept


def _lookup_table(image: Radiograph, dataset: Dataset, keyword: str) -> tuple[np.ndarray, tuple[float, float]] | None:
    """The first LUT's output for each of the image's values, and the range that the LUT really covers."""
    item = next(iter(dataset.get(keyword) or []), Dataset())
    if len(descriptor := numbers_of(item, "LUTDescriptor")) != 3 or not (data := item.get("LUTData")):
        return None
    count, first = int(descriptor[0]) % 2**16 or 2**16, int(descriptor[1])
    if isinstance(data, bytes):
        word = "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        data = np.frombuffer(data, "u1" if descriptor[2] <= 8 and len(data) < 2 * count else word)
    entries = np.atleast_1d(data).astype(np.uint16)[:count]
    if first >= 2**15 and (dataset.get("PixelRepresentation") == 1 or image.intercept < 0):
        first -= 2**16  # Signed, but written or read as US.
    positions = np.clip(np.rint(_levels(image)) - first, 0, len(entries) - 1).astype(int)
    return entries[positions], (float(entries.min()), float(entries.max()))


def _spacing(dataset: Dataset) -> Spacing | None:
    detector = numbers_of(dataset, "ImagerPixelSpacing")
    for pair in (numbers_of(dataset, "PixelSpacing"), detector, numbers_of(dataset, "NominalScannedPixelSpacing")):
        if len(pair) == 2 and min(pair) > 0:
            return Spacing(pair[0], pair[1], at_detector=pair == detector)
    return None


def covered_by_shutter(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray:
    """Of several shapes, each covers its part. The header counts rows and columns from 1."""
    covered, shapes = np.zeros(shape, bool), str(dataset.get("ShutterShape") or "").upper()
    for name, opening_of in (("RECTANGULAR", _rectangle), ("CIRCULAR", _circle), ("POLYGONAL", _polygon)):
        opening = opening_of(dataset, shape) if name in shapes else None
        if opening is not None and np.mean(opening & ~covered) >= LEAST_LEFT_OPEN:
            covered |= ~opening
    return covered


def _rectangle(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray | None:
    if len(edges := [edge for keyword in EDGES for edge in numbers_of(dataset, keyword)]) != 4:
        return None
    (left, top, right, bottom), (rows, columns) = edges, np.ogrid[1 : shape[0] + 1, 1 : shape[1] + 1]
    return ((rows >= top) & (rows <= bottom)) & ((columns >= left) & (columns <= right))


def _circle(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray | None:
    circle = numbers_of(dataset, "CenterOfCircularShutter") + numbers_of(dataset, "RadiusOfCircularShutter")
    if len(circle) != 3:
        return None
    (row, column, radius), (rows, columns) = circle, np.ogrid[1 : shape[0] + 1, 1 : shape[1] + 1]
    return (rows - row) ** 2 <= radius**2 - (columns - column) ** 2


def _polygon(dataset: Dataset, shape: tuple[int, ...]) -> np.ndarray | None:
    if len(vertices := numbers_of(dataset, "VerticesOfThePolygonalShutter")) < 6 or len(vertices) % 2:
        return None
    opening = Pillow.new("1", (shape[1], shape[0]))
    corners = [(column - 1, row - 1) for row, column in zip(vertices[::2], vertices[1::2], strict=True)]
    ImageDraw.Draw(opening).polygon(corners, fill=1, outline=1)
    return np.asarray(opening)

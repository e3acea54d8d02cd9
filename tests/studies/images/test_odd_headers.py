"""Padding, shutters, oblong pixels, and headers that are wrong about their own pixels."""

import numpy as np
import pytest

from errors import UserError
from studies.images.decoding import decode_dataset
from studies.images.radiograph import Spacing
from tests.studies.images.dicom_factory import RAMP, dicom, lut

ROWS, COLUMNS = np.mgrid[1:65, 1:65]
CHEST = np.select([abs(COLUMNS - 32) < 4, abs(abs(COLUMNS - 32) - 14) < 8], [3000, 1200], 1920).astype(np.uint16)
SHOWN = np.rint((CHEST - 1200.0) / 1800 * 255)
RECTANGLE = {
    "ShutterShape": "RECTANGULAR",
    "ShutterLeftVerticalEdge": 1,
    "ShutterRightVerticalEdge": 60,
    "ShutterUpperHorizontalEdge": 9,
    "ShutterLowerHorizontalEdge": 56,
}
CIRCLE = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [30, 34], "RadiusOfCircularShutter": 28}
IN_RECTANGLE = (ROWS >= 9) & (ROWS <= 56) & (COLUMNS <= 60)
IN_CIRCLE = np.hypot(ROWS - 30, COLUMNS - 34) <= 28


def shown(pixels, **elements):
    return decode_dataset(dicom(pixels.astype(np.uint16), **elements)).display()


@pytest.mark.parametrize(("value", "limit"), [(0, 50), (50, 0)])
def test_a_range_of_padding_does_not_stretch_the_window(value, limit):
    picture = shown(np.where(ROWS < 9, ROWS * 6, CHEST), PixelPaddingValue=value, PixelPaddingRangeLimit=limit)
    np.testing.assert_array_equal(picture, np.where(ROWS < 9, 0, SHOWN))


@pytest.mark.parametrize(
    ("elements", "opening"),
    [
        (RECTANGLE, IN_RECTANGLE),
        (CIRCLE, IN_CIRCLE),
        (RECTANGLE | CIRCLE | {"ShutterShape": ["RECTANGULAR", "CIRCULAR"]}, IN_RECTANGLE & IN_CIRCLE),
        ({"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [9, 1, 9, 60, 56, 60, 56, 1]}, IN_RECTANGLE),
    ],
)
def test_a_shutter_is_black_and_what_it_covers_does_not_stretch_the_window(elements, opening):
    np.testing.assert_array_equal(shown(np.where(opening, CHEST, 4095), **elements), np.where(opening, SHOWN, 0))
    inverse = shown(np.where(opening, 4200 - CHEST, 0), PhotometricInterpretation="MONOCHROME1", **elements)
    np.testing.assert_array_equal(inverse, np.where(opening, SHOWN, 0))


def test_a_shutter_may_be_white():
    picture = shown(CHEST, ShutterPresentationValue=0xFFFF, **RECTANGLE)
    np.testing.assert_array_equal(picture, np.where(IN_RECTANGLE, SHOWN, 255))


@pytest.mark.parametrize(
    "elements",
    [
        {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [1, 1]},
        {"ShutterShape": "RECTANGULAR"},
        RECTANGLE | {"ShutterRightVerticalEdge": 0},
        CIRCLE | {"RadiusOfCircularShutter": 1},
    ],
)
def test_a_shutter_that_would_hide_the_image_is_not_drawn(elements):
    np.testing.assert_array_equal(shown(CHEST, **elements), SHOWN)


@pytest.mark.parametrize(
    ("elements", "spacing"),
    [({"PixelAspectRatio": [2, 1]}, None), ({"ImagerPixelSpacing": [0.4, 0.2]}, Spacing(0.2, 0.2, at_detector=True))],
)
def test_oblong_pixels_become_square(elements, spacing):
    image = decode_dataset(dicom(CHEST[::2], **elements))
    np.testing.assert_array_equal(image.display(), SHOWN)
    assert image.spacing == spacing


def test_an_absurd_aspect_ratio_is_refused_before_it_fills_the_memory():
    with pytest.raises(UserError, match="past the limit of 100 megapixels"):
        shown(CHEST, PixelAspectRatio=[1, 10**6])


@pytest.mark.parametrize(
    "elements",
    [
        {"WindowCenter": 128, "WindowWidth": 256},
        {"WindowCenter": 30000, "WindowWidth": 20000},
        {"WindowCenter": 128, "WindowWidth": 256, "VOILUTFunction": "SIGMOID"},
        {"VOILUTSequence": lut(range(256))},
    ],
)
def test_a_window_that_misses_the_pixels_is_not_used(elements):
    np.testing.assert_array_equal(shown(CHEST, **elements), SHOWN)
    assert len(np.unique(shown(np.where(ROWS < 9, 0, CHEST), **elements))) == 4


@pytest.mark.parametrize("pixels", [CHEST * 4, CHEST * 16, RAMP + 100])
def test_an_image_that_is_deeper_than_its_header_says_keeps_its_high_bits(pixels):
    np.testing.assert_array_equal(shown(pixels, BitsStored=12, HighBit=11), shown(pixels))


@pytest.mark.parametrize("junk", [15, np.random.default_rng(0).integers(0, 16, (64, 64)), ROWS == 5])
def test_junk_and_writing_in_the_unused_bits_are_not_shown(junk):
    np.testing.assert_array_equal(shown(CHEST + junk * 4096, BitsStored=12, HighBit=11), SHOWN)


def test_a_declared_overlay_in_the_unused_bits_is_not_shown_however_broad():
    dataset = dicom((CHEST + (ROWS < 30) * 4096).astype(np.uint16), BitsStored=12, HighBit=11)
    dataset.add_new((0x6000, 0x0102), "US", 12)
    np.testing.assert_array_equal(decode_dataset(dataset).display(), SHOWN)

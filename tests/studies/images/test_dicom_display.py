"""How a header changes what is shown. Expected values come from pydicom's own LUT functions, or are worked by hand."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from studies.images.decoding import decode, decode_dataset
from studies.images.radiograph import Spacing
from tests.studies.images.dicom_factory import RAMP, dicom, lut, saved

CURVE = np.rint(np.sqrt(np.linspace(0, 1, 2000)) * 4095).astype(int)
SIGNED_RAMP = RAMP.astype(np.int16) - 2048


def scaled(values, low, high):
    return (values.astype(float) - low) / (high - low) * 255


def by_pydicom(dataset):
    """pydicom windows onto a range of its own choosing, whose ends it gives to values far outside the window."""
    ends = apply_voi_lut(np.array([-1e7, 1e7]), dataset)
    return scaled(apply_voi_lut(apply_modality_lut(dataset.pixel_array, dataset), dataset), ends.min(), ends.max())


def assert_shown(dataset, expected):
    np.testing.assert_allclose(decode_dataset(dataset).display(), expected, atol=0.51)


@pytest.mark.filterwarnings("ignore:overflow")
@given(
    pixels=st.sampled_from([RAMP, SIGNED_RAMP]),
    function=st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]),
    centre=st.integers(-4000, 8000).map(lambda halves: halves / 2),
    width=st.integers(2, 9000),
    slope=st.sampled_from([1, 0.25, 3]),
    intercept=st.sampled_from([0, -1024, 7.5]),
    inverted=st.booleans(),
)
def test_rescale_window_and_inversion_agree_with_pydicom(pixels, function, centre, width, slope, intercept, inverted):
    dataset = dicom(pixels, WindowCenter=centre, WindowWidth=width, VOILUTFunction=function)
    dataset.RescaleSlope, dataset.RescaleIntercept = slope, intercept
    dataset.PhotometricInterpretation = "MONOCHROME1" if inverted else "MONOCHROME2"
    assume(4 < by_pydicom(dataset).mean() < 251)  # A window that shows nothing is not used.
    assert_shown(dataset, 255 - by_pydicom(dataset) if inverted else by_pydicom(dataset))


@pytest.mark.parametrize(
    ("photometric", "shape", "low_is_white"),
    [("MONOCHROME1", "INVERSE", True), ("MONOCHROME2", "INVERSE", True), ("MONOCHROME2", "IDENTITY", False)],
)
def test_an_image_is_inverted_once_at_most(photometric, shape, low_is_white):
    dataset = dicom(PhotometricInterpretation=photometric, PresentationLUTShape=shape)
    assert_shown(dataset, scaled(RAMP, 4095, 0) if low_is_white else scaled(RAMP, 0, 4095))


def test_a_fractional_window_keeps_its_fraction():
    pixels = np.array([[1904, 1905, 1906, 1907, 1908]], np.uint16)
    assert_shown(dicom(pixels, WindowCenter="1906.5", WindowWidth="5"), [[0, 63.75, 127.5, 191.25, 255]])


def test_the_first_of_several_windows_is_used():
    pixels = np.array([[30, 45, 89, 500]], np.uint16)
    assert_shown(dicom(pixels, WindowCenter=[60, 900], WindowWidth=[60, 60]), [[0, 255 * 15 / 59, 255, 255]])


@pytest.mark.parametrize("window", [{}, {"WindowWidth": 0, "WindowCenter": 9}, {"WindowWidth": "", "WindowCenter": ""}])
def test_without_a_usable_window_the_whole_range_is_shown(window):
    assert_shown(dicom(RAMP + 700, **window), scaled(RAMP, 0, 4095))


def test_padding_does_not_stretch_the_range():
    dataset = dicom(np.array([[-2000, 100, 150, 300]], np.int16))
    dataset.add_new("PixelPaddingValue", "SS", -2000)
    assert_shown(dataset, [[0, 0, 63.75, 255]])


def test_a_negative_slope_turns_the_scale_round():
    dataset = dicom(RescaleSlope=-1, RescaleIntercept=4095, WindowCenter=1000.5, WindowWidth=2001)
    assert_shown(dataset, np.clip(scaled(4095 - RAMP, 0, 2000), 0, 255))


def test_a_modality_lut_comes_before_the_window():
    dataset = dicom(ModalityLUTSequence=lut(CURVE, first=500), WindowCenter=3000, WindowWidth=1500)
    assert_shown(dataset, by_pydicom(dataset))


@pytest.mark.parametrize("as_bytes", [None, "<u2"])
@pytest.mark.parametrize(("pixels", "first"), [(RAMP, 300), (SIGNED_RAMP, -1000)])
def test_a_voi_lut_is_scaled_by_its_real_range_whatever_its_descriptor_says(tmp_path, as_bytes, pixels, first):
    dataset = dicom(pixels, VOILUTSequence=lut(CURVE, first, 16, as_bytes), WindowCenter=5, WindowWidth=5)
    shown = decode(saved(dataset, tmp_path / "lut.dcm")).display()
    np.testing.assert_allclose(shown, scaled(apply_voi_lut(pixels, dataset), 0, 4095), atol=0.51)


@pytest.mark.parametrize("as_bytes", ["u1", "<u2"])
def test_an_eight_bit_lut_may_be_packed_in_bytes_or_in_words(as_bytes):
    dataset = dicom(np.array([[0, 1, 2, 3]], np.uint8), VOILUTSequence=lut([0, 200, 40, 255], 0, 8, as_bytes))
    assert_shown(dataset, [[0, 200, 40, 255]])


def test_a_lut_of_65536_entries_counts_them_as_zero():
    dataset = dicom(RAMP * 16, VOILUTSequence=lut(np.arange(2**16)[::-1], as_bytes="<u2"))
    assert_shown(dataset, scaled(RAMP * 16, 65535, 0))


def test_bits_above_those_stored_are_ignored():
    stored = np.array([[0x0800, 0xAFFF, 0x07FF]], np.uint16).view(np.int16)  # −2048, −1 and 2047 in 12 bits.
    assert_shown(dicom(stored, BitsStored=12, HighBit=11), [[0, 255 * 2047 / 4095, 255]])


def test_a_flat_image_and_a_colour_capture_are_shown():
    assert_shown(dicom(np.full((2, 2), 9, np.uint16)), np.zeros((2, 2)))
    assert_shown(dicom(np.array([[[0, 0, 0], [0, 255, 0], [255, 255, 255]]], np.uint8)), [[0, 0.587 * 255, 255]])


@pytest.mark.parametrize(
    ("elements", "spacing"),
    [
        ({"PixelSpacing": [0.1, 0.2], "ImagerPixelSpacing": [0.3, 0.3]}, Spacing(0.1, 0.1, at_detector=False)),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.3, 0.301]}, Spacing(0.3, 0.301, at_detector=True)),
        ({"PixelSpacing": [0, 0]}, None),
        ({}, None),
    ],
)
def test_calibrated_spacing_is_preferred_and_zero_is_unknown(elements, spacing):
    assert decode_dataset(dicom(**elements)).spacing == spacing
